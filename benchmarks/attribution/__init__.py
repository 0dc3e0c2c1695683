"""The figures of docs/benchmarks.md: `python -m benchmarks.attribution FOLDER [PART...]`."""
