"""The measured figures of docs/benchmarks.md."""
