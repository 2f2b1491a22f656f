"""Back-propagation trainers, which share one epoch loop and train a whole population at a time."""
