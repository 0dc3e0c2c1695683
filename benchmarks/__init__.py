"""Measurements of accuracy and speed. Each module is a command."""
