"""Measuring the dating methods. docs/benchmarks.md gives each command and its figures."""
