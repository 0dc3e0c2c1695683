"""Experiments, runs and their results."""
