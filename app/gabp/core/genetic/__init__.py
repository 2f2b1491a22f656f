"""One ask/tell genetic algorithm over arrays, and its operators. It minimises loss."""
