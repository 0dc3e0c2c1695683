"""Stylometric methods, independent of Django."""
