"""Execution of `Job.map` on a Dask cluster.

Functions are pickled, and a store is pickled as its directory, so every worker must have the
cache directory at the same path as the client.
"""

import logging
import pickle
import sys
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

lazy import cloudpickle
lazy import Stemmer
lazy from distributed import Client, KilledWorker

from kpquery.errors import KpqueryError
from kpquery.jobs import Job
from kpquery.util.version import __version__

PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
CONNECT_TIMEOUT_SECONDS = 4
NO_WORKER_TIMEOUT_SECONDS = 20  # long enough for Dask to restart a crashed worker
_POLL_INTERVAL_SECONDS = 0.5


@contextmanager
def cluster(address: str, job: Job | None = None) -> Iterator[Job]:
    """Yield a copy of `job` that uses the scheduler at `address`, e.g. `tcp://localhost:8786`."""
    try:
        create_client = Client  # triggers the lazy import, which resets Dask's log level
    except ImportError:
        raise KpqueryError('Dask is missing; install kpquery with the extra "cluster"') from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # failures raise KpqueryError
    if not address.strip():
        raise KpqueryError("cluster address must not be empty")
    try:
        with warnings.catch_warnings(action="ignore"):  # versions are checked below
            client = create_client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = "connection failed" if isinstance(error, OSError) else error
        raise KpqueryError(f"cannot reach the cluster at {address}: {cause}") from error
    with client:
        _check_python_versions(client)
        executor = _ClusterExecutor(client, address)
        if not (thread_count := executor.count_threads()):
            raise executor.create_error("has no workers")
        yield replace(job or Job(), workers=max(2, thread_count), remote_map=executor.map_items)


def _check_python_versions(client: Any) -> None:
    """Fail before submitting a task: another Python version may be unable to import kpquery."""
    versions = client.get_versions()
    for name, node in {"the scheduler": versions["scheduler"], **versions["workers"]}.items():
        version = ".".join(node["host"]["python"].split(".")[:2])
        if version != PYTHON_VERSION:
            cause = f"{name} runs Python {version}, but this machine runs {PYTHON_VERSION}"
            raise KpqueryError(f"cannot use the cluster: {cause}")


@dataclass(frozen=True)
class _ClusterExecutor:
    client: Any
    address: str

    def count_threads(self) -> int:
        return int(sum(self.client.nthreads().values()))

    def create_error(self, cause: str) -> KpqueryError:
        return KpqueryError(f"the cluster at {self.address} {cause}")

    def map_items[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item], workers: int
    ) -> Iterator[Result]:
        """Yield `function(item)` in order, submitting at most `2 * workers` tasks ahead."""
        submit = partial(self.client.submit, pure=False)
        # Unlike scattered data, a task's result is recomputed if its worker is lost.
        with warnings.catch_warnings(action="ignore"):  # Dask warns about large arguments
            pickled_function = submit(bytes, cloudpickle.dumps(function))
        runtime, futures = _describe_runtime(), deque[Any]()
        try:
            for item in items:
                futures.append(submit(_run_task, runtime, pickled_function, pickle.dumps(item)))
                if len(futures) > 2 * workers:
                    yield self._wait_for_result(futures.popleft())
            while futures:
                yield self._wait_for_result(futures.popleft())
        finally:
            for future in futures:
                future.release()

    def _wait_for_result(self, future: Any) -> Any:
        deadline = time.monotonic() + NO_WORKER_TIMEOUT_SECONDS
        try:
            while time.monotonic() < deadline:
                try:
                    return future.result(timeout=_POLL_INTERVAL_SECONDS)
                except TimeoutError:
                    if self.count_threads():
                        deadline = time.monotonic() + NO_WORKER_TIMEOUT_SECONDS
        except KilledWorker as error:
            raise self.create_error("lost every worker that ran a task; check memory") from error
        except ModuleNotFoundError as error:
            raise self.create_error(f"has a worker without the module {error.name}") from error
        except (CancelledError, OSError) as error:
            raise self.create_error("stopped responding") from error
        raise self.create_error("has no workers left")


def _describe_runtime() -> str:
    """Return the versions that must be equal on the client and on each worker."""
    return f"kpquery {__version__}, Python {PYTHON_VERSION} and Snowball {Stemmer.version()}"


def _run_task(client_runtime: str, pickled_function: bytes, pickled_item: bytes) -> Any:
    # Checked first: unpickling another Python version's bytecode crashes the process.
    if client_runtime != (worker_runtime := _describe_runtime()):
        raise KpqueryError(f"a worker has {worker_runtime}, but this machine has {client_runtime}")
    return _load_function(pickled_function)(pickle.loads(pickled_item))


# Cached so that a query is compiled once per worker, not once per shard.
_load_function = lru_cache(maxsize=2)(pickle.loads)
