"""Choosing a process's settings with a trained model."""
