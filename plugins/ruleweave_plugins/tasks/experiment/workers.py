"""Playing jobs in worker processes, here or on a dask cluster, so that a crash costs one run."""

import logging
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from itertools import islice
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import joblib
from joblib.externals.loky.backend import resource_tracker as loky_tracker

from ruleweave.errors import InputError
from ruleweave.registry import installed
from ruleweave_plugins.tasks.experiment.job import Job, Record
from ruleweave_plugins.tasks.experiment.journal import source_files

T = TypeVar("T")
MAX_DEATHS = 3  # in a row, after which a condition's other runs are given up
QUEUED = 3  # jobs for each worker, so that none waits for the next
CONNECT_SECONDS = 10
CLOSE_SECONDS = 0.25

Parcel = tuple[str, list[Path], bytes]
"""A job's key, the plugin files that must be loaded first, and the pickled call that does it."""
Pool = Callable[[Iterator[Parcel]], Generator[tuple[str, Any], None, None]]
"""Gives results as they finish. Raises BrokenExecutor if a worker dies."""


def play_all(
    jobs: Mapping[str, Job], groups: Mapping[str, object], workers: int | None, cluster: str | None
) -> Generator[tuple[str, Record], None, None]:
    """Each job's key and record, in any order. Jobs of one group are likely to crash alike."""
    waiting, deaths = deque(jobs), Counter[object]()
    sent: dict[str, None] = {}

    def parcels(keys: deque[str]) -> Iterator[Parcel]:
        while keys:
            sent[key := keys.popleft()] = None
            yield _parcel(key, jobs[key].perform)

    with _pool(min(workers or joblib.cpu_count(), len(jobs)), cluster) as pool:
        while waiting:
            try:
                with closing(pool(parcels(waiting))) as records:
                    for key, record in records:
                        del sent[key]
                        deaths[groups[key]] = 0
                        yield key, record
            except BrokenExecutor:
                for key in list(sent):  # any of them may be the cause, so each goes alone
                    if deaths[groups[key]] >= MAX_DEATHS:
                        waiting.append(key)
                        continue
                    alone = _alone(pool, parcels(deque([key])))
                    deaths[groups[key]] = deaths[groups[key]] + 1 if alone is None else 0
                    yield key, alone or Record(error="its worker process died")
                sent.clear()
                doomed = {key for key in waiting if deaths[groups[key]] >= MAX_DEATHS}
                waiting = deque(key for key in waiting if key not in doomed)
                cause = f"not run, because {MAX_DEATHS} like it killed their workers"
                yield from ((key, Record(error=cause)) for key in doomed)


def try_out(call: Callable[[], T]) -> T | None:
    """Make a call in a worker, and raise its InputError here. Any other fault gives None."""
    answer = _alone(partial(_on_cores, 1), iter([_parcel("", partial(_or_refusal, call))]))
    if isinstance(answer, InputError):
        raise answer
    return None if isinstance(answer, Record) else answer


def _or_refusal(call: Callable[[], T]) -> T | InputError:
    try:
        return call()
    except InputError as error:
        return error


def _parcel(key: str, call: Callable[[], object]) -> Parcel:
    return key, installed().files, cloudpickle.dumps(call)


def _alone(pool: Pool, parcel: Iterator[Parcel]) -> Any:
    """Its result, or None if it killed its worker."""
    try:
        [(_, result)] = pool(parcel)
    except BrokenExecutor:
        return None
    return result


def _perform(parcel: Parcel) -> tuple[str, Any]:
    key, files, pickled = parcel
    try:
        for file in files:
            installed().add_file(file)
        return key, pickle.loads(pickled)()
    except InputError as error:
        return key, Record(error=str(error))
    except (Exception, SystemExit) as error:
        return key, Record(error=f"{type(error).__name__}: {error}")


@contextmanager
def _pool(workers: int, cluster: str | None) -> Iterator[Pool]:
    if cluster is None:
        yield partial(_on_cores, workers)
        return
    with _client(workers, cluster) as client:
        yield partial(_on_cluster, client)


def _on_cores(workers: int, parcels: Iterator[Parcel]) -> Generator[tuple[str, Record], None, None]:
    # Asked for one worker, joblib would use this process, which a crash would then end.
    parallel = joblib.Parallel(
        n_jobs=max(workers, 2),
        backend=joblib.parallel.LokyBackend(inner_max_num_threads=1),
        pre_dispatch=QUEUED * workers if workers > 1 else 1,
        batch_size=1,
        return_as="generator_unordered",
        initializer=_serve,
        initargs=(os.getpid(), _surroundings()),
    )
    with _ctrl_c_held():
        results = parallel(map(joblib.delayed(_perform), parcels))
    try:
        for result in results:  # noqa: UP028
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):  # of runs that an error cuts off
            results.close()


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """Workers inherit the hold. Without it, each would print a traceback if still starting."""
    if sys.platform == "win32":
        yield
        return
    for tracker in (resource_tracker, loky_tracker):  # starting these would lift the hold
        tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _surroundings() -> tuple[Path, int]:
    """joblib keeps workers while this is the same. Older ones would run a plugin's old code."""
    modules = (entry.offer.target.partition(":")[0] for entry in installed().entries)
    packages = {module.partition(".")[0] for module in modules}
    files = (file for package in packages for file in source_files(package))
    return Path.cwd(), sum(file.stat().st_mtime_ns for file in files)


def _serve(parent: int, surroundings: object) -> None:
    """Make a worker leave Ctrl-C to its parent, and end if that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":  # where a launcher may stand between them
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _client(workers: int, cluster: str) -> Iterator[Any]:
    distributed = dask()
    with ExitStack() as stack:
        if cluster == "local":
            # Without a host and processes, dask listens outwards and probes for its own address.
            local = distributed.LocalCluster(
                host="127.0.0.1",
                processes=True,
                dashboard_address=None,
                n_workers=workers,
                threads_per_worker=1,
                silence_logs=logging.CRITICAL,
            )
            cluster = stack.enter_context(local).scheduler_address
            stack.push(lambda kind, *_: _hurry(local) if kind else None)
        try:
            client = distributed.Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False)
            stack.enter_context(client).wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot use the dask cluster: {error}", "cluster") from None
        yield client


def _hurry(local: Any) -> None:
    """Stop a local cluster's workers, which would otherwise wait seconds for runs under way."""
    for nanny in local.workers.values():
        with suppress(TimeoutError):
            local.sync(nanny.close, timeout=CLOSE_SECONDS)


def _on_cluster(
    client: Any, parcels: Iterator[Parcel]
) -> Generator[tuple[str, Record], None, None]:
    # joblib's dask backend waits for ever on a task that killed its worker.
    distributed, room = dask(), QUEUED * max(1, sum(client.nthreads().values()))
    submit = partial(client.submit, _perform, pure=False)
    futures = distributed.as_completed(map(submit, islice(parcels, room)), loop=client.loop)
    for future in futures:
        try:
            yield future.result()
        except distributed.KilledWorker as error:
            raise BrokenExecutor from error
        futures.update(map(submit, islice(parcels, 1)))


def dask() -> Any:
    """The module `distributed`, or an error that says how to get it."""
    try:
        import distributed
    except ImportError:
        raise InputError("it needs dask: pip install distributed", "cluster") from None
    return distributed
