"""Work that numpy does on small arrays, spread over processes because threads would queue."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import torch
from joblib import Parallel, delayed, parallel_config

# Each process imports the libraries again, which takes about 0.4 GB.
_MAX_PROCESSES = 16

Result = TypeVar("Result")


def in_parallel(
    function: Callable[..., Result], jobs: Sequence[Sequence[Any]], serial: bool = False
) -> Iterator[Result]:
    """Each job's result, in order, from as many processes as torch would use threads."""
    processes = 1 if serial else min(torch.get_num_threads(), len(jobs), _MAX_PROCESSES)
    with parallel_config("loky", inner_max_num_threads=1, idle_worker_timeout=20):
        pool = Parallel(processes, return_as="generator", batch_size=1)
    results = pool(delayed(function)(*job) for job in jobs)
    try:
        for result in results:  # noqa: UP028  `yield from` would close them outside the filter.
            yield result
    finally:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Joblib warns when a caller has had enough.
            results.close()
