"""The rivals of the genetic algorithm, each from its paper's equations."""
