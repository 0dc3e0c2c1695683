"""CPU timing for the method benchmarks."""

import time
from collections.abc import Callable
from typing import Any


def measure_cpu_time(task: Callable[[], Any]) -> tuple[Any, float]:
    """Return the result of `task` and its CPU time in seconds."""
    start = time.process_time()
    return task(), time.process_time() - start
