"""The genetic algorithm and its operators."""
