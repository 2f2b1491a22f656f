"""What the service does, as plain blocking functions that take a `Service` and raise `GabpError`."""
