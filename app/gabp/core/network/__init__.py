"""Feed-forward networks, evaluated a whole population at a time."""
