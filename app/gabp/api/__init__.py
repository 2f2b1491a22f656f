"""The HTTP interface. Its routes are thin; `gabp.services` does the work."""
