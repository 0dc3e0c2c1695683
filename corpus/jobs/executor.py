"""Execute database-free functions in threads, in child processes or on a Dask cluster."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import suppress
from itertools import islice
from typing import Any

import django
from threadpoolctl import threadpool_limits
lazy import psutil
lazy from joblib import Parallel, delayed
lazy from joblib.externals.loky import ProcessPoolExecutor

from corpus.text.errors import InputError

CONNECT_TIMEOUT_SECONDS = 30
IDLE_TIMEOUT_SECONDS = 600

_thread_state = threading.local()
_isolation_enabled = threading.Event()
_idle_executors: list[Executor] = []


def map_on_cluster[Item, Value](
    scheduler_url: str, task: Callable[[Item], Value], items: Sequence[Item]
) -> Generator[Value]:
    """Yield `task(item)` from the Dask cluster at `scheduler_url`, whose workers need Wordprint.

    Closing the generator disconnects the client, and the scheduler then cancels its tasks.
    """
    try:
        import cloudpickle
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            "WORDPRINT_DASK is set, but Dask is not installed. Install wordprint[cluster].",
            code="missing_dependency",
        ) from None

    with _connect_client(Client, scheduler_url) as client:
        # The task, which may hold large arrays, is sent once. It is submitted rather than
        # scattered, so that the scheduler can send it again when a worker dies. Pickling it here
        # keeps Dask from reading users' strings as the keys of its graph.
        task_future = client.submit(pickle.loads, cloudpickle.dumps(task), pure=False)
        futures = (
            client.submit(_call_with_pickled_item, task_future, cloudpickle.dumps(item), pure=False)
            for item in items
        )
        pending_futures = deque(islice(futures, 4 * max(sum(client.nthreads().values()), 2)))
        try:
            while pending_futures:
                yield pending_futures.popleft().result()
                pending_futures.extend(islice(futures, 1))
        except KilledWorker:
            raise InputError(
                "A task repeatedly killed the cluster's workers, most likely for lack of memory. "
                "Raise their --memory-limit, or try fewer features or works.",
                code="worker_crashed",
            ) from None


def _connect_client(client_class: Any, scheduler_url: str) -> Any:
    try:
        client = client_class(scheduler_url, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler found at {scheduler_url} ({error}). "
            "Start one, or unset WORDPRINT_DASK.",
            code="cluster_unavailable",
        ) from None
    try:
        client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_SECONDS)
    except TimeoutError:
        client.close()
        raise InputError(
            f"The Dask scheduler at {scheduler_url} has no workers. "
            "Start some, or unset WORDPRINT_DASK.",
            code="cluster_unavailable",
        ) from None
    return client


def _call_with_pickled_item[Item, Value](
    task: Callable[[Item], Value], pickled_item: bytes
) -> Value:
    return call_single_threaded(task, pickle.loads(pickled_item))


def map_parallel[Item, Value](
    task: Callable[[Item], Value], items: Sequence[Item], processes: bool = False
) -> Generator[Value]:
    """Yield `task(item)` in order, using local cores or the Dask cluster at WORDPRINT_DASK.

    Threads suit NumPy; `processes` suits tasks that hold the GIL. Closing the generator cancels the
    tasks that have not started.
    """
    if scheduler_url := os.environ.get("WORDPRINT_DASK"):
        return map_on_cluster(scheduler_url, task, items)
    return map_locally(task, items, processes)


def call_single_threaded[Item, Value](task: Callable[[Item], Value], item: Item) -> Value:
    """Limit BLAS and OpenMP to one thread, so that results do not depend on the core count."""
    if not hasattr(
        _thread_state, "limits"
    ):  # once for each thread, as OpenMP keeps a limit for each
        _thread_state.limits = threadpool_limits(1)
    return task(item)


def map_locally[Item, Value](
    task: Callable[[Item], Value], items: Sequence[Item], processes: bool
) -> Generator[Value]:
    if processes:
        parallel = Parallel(-1, "loky", return_as="generator", initializer=exit_with_parent)
    else:
        parallel = Parallel(-1, "threading", return_as="generator")
    # Closing early is how a job is cancelled, so joblib need not warn of it.
    warnings.filterwarnings("ignore", r".* tasks (have been|which were still)", module="joblib")
    with threadpool_limits(1):
        yield from parallel(delayed(call_single_threaded)(task, item) for item in items)


def exit_with_parent() -> None:
    """Terminate this pool process when its parent exits, even by `kill -9`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    parent = multiprocessing.parent_process()
    assert parent

    def poll_parent() -> None:
        while psutil.Process().ppid() == parent.pid and psutil.pid_exists(parent.pid):
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=poll_parent, daemon=True).start()


def enable_isolation() -> None:
    """Make `call_isolated` use child processes, so that a native crash fails only one request.

    Commands and workers do not enable it, because a crash there affects only their job.
    """
    _isolation_enabled.set()


def call_isolated[Value](operation: str, function: Callable[[], Value]) -> Value:
    """Return `function()`, which must be picklable and must not use the database.

    `operation`, such as "Rendering the chart", begins the error message if the child crashes. A
    child serves one call at a time and is reused, so only the first call waits for its startup.
    """
    if not _isolation_enabled.is_set():
        return function()
    executor, future = _submit_call(function)
    if isinstance(future.exception(), BrokenExecutor):
        raise InputError(
            f"{operation} crashed its process, because of a bug in a library or a lack of "
            "memory. Nothing was changed.",
            code="process_crashed",
        )
    _idle_executors.append(executor)
    return future.result()


def _submit_call[Value](function: Callable[[], Value]) -> tuple[Executor, Future[Value]]:
    with suppress(IndexError, BrokenExecutor):  # none is idle, or it was killed while idle
        executor = _idle_executors.pop()
        return executor, executor.submit(function)
    executor = ProcessPoolExecutor(1, timeout=IDLE_TIMEOUT_SECONDS, initializer=_initialize_child)
    return executor, executor.submit(function)


def _initialize_child() -> None:
    exit_with_parent()
    django.setup()
