"""Resource limits, checked before a job starts so that it does not fail partway."""

import os

import psutil

from corpus.text.errors import InputError


def check_memory(required_bytes: float, remedy: str) -> None:
    """Reject `required_bytes` above WORDPRINT_MEMORY_GB, by default half of physical memory."""
    max_bytes = float(os.environ.get("WORDPRINT_MEMORY_GB", 0)) * 1e9
    max_bytes = max_bytes or psutil.virtual_memory().total / 2
    if required_bytes > max_bytes:
        raise InputError(
            f"This run requires about {required_bytes / 1e9:.1f} GB of memory, "
            f"more than the limit of {max_bytes / 1e9:.1f} GB. {remedy}",
            code="limit_exceeded",
        )


def check_pairs(row_count: int, max_rows: int, job_name: str) -> None:
    """Reject a job whose cost is quadratic in `row_count` if that exceeds `max_rows`."""
    if row_count > max_rows:
        raise InputError(
            f"{job_name} compares every pair of texts, so it accepts at most {max_rows:,} texts or "
            f"samples, and this run has {row_count:,}. Select fewer works, or raise sample_size.",
            code="limit_exceeded",
        )
