"""A running job: its stages, what it reports, and its checkpoints."""
