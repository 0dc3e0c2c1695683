"""Benchmarks of scansion, rhyme and the verse family."""
