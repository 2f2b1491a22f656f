"""From the training rows to the members of a model."""
