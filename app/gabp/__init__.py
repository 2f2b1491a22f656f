"""Back-propagation networks trained with genetic algorithms."""

__version__ = "1.0.0"
