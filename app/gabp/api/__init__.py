"""The HTTP interface. `routes` are thin; the plain functions in `services` do the work, for pages too."""
