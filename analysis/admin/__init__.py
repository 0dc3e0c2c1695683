"""Experiments and their results in the admin."""

from analysis.admin import experiments, runs

__all__ = ["experiments", "runs"]
