"""Wall time and peak memory."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    megabytes: float  # of the largest process

    def __add__(self, other: Cost) -> Cost:
        return Cost(self.seconds + other.seconds, max(self.megabytes, other.megabytes))


class JobRejectedError(Exception):
    """The job failed or was rejected; the argument is the error message."""


def measure_median(measure: Callable[[], Cost], repeat_count: int) -> Cost:
    return sorted(measure() for _ in range(repeat_count))[repeat_count // 2]


def measure_process(
    command: Sequence[object],
    environment: Mapping[str, str] | None = None,
    executable: str | Path = sys.executable,
) -> Cost:
    start_time = time.perf_counter()
    with subprocess.Popen(
        [executable, *map(str, command)],
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        stderr = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise JobRejectedError(stderr.strip())
    return Cost(time.perf_counter() - start_time, usage.ru_maxrss / 1024)


def measure_request(
    request: Callable[[], object], server_processes: Sequence[psutil.Process]
) -> Cost:
    done, rss_samples = threading.Event(), [0]

    def sample_memory() -> None:
        while not done.is_set():
            with suppress(psutil.NoSuchProcess):
                rss_samples.extend(process.memory_info().rss for process in server_processes)
            done.wait(0.05)

    sampler = threading.Thread(target=sample_memory)
    sampler.start()
    start_time = time.perf_counter()
    try:
        request()
        seconds = time.perf_counter() - start_time
    finally:
        done.set()
        sampler.join()
    return Cost(seconds, max(rss_samples) / 2**20)


def measure_baseline(directory: Path, repeat_count: int) -> Cost:
    return measure_median(
        lambda: measure_process([Path(__file__).with_name("baseline.py"), directory]), repeat_count
    )
