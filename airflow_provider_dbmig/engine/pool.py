"""Runs work off the calling thread, which stays free to hear signals and show progress."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..model.errors import Cancelled, DbmigError, TransientError
from .job import Job

_TICK_SECONDS = 0.2
_SETTLING_SECONDS = 1.0
_forked_work: Callable[[int], Any]


def in_background[Result](job: Job, work: Callable[[], Result], attempts: int = 1) -> Result:
    return run_each(job, lambda _: work(), [None], workers=1, attempts=attempts)[0]


def run_each[Item, Result](
    job: Job, work: Callable[[Item], Result], items: Sequence[Item], workers: int, attempts: int = 1
) -> list[Result]:
    """As `run_all`, but raises the first item's error."""
    results = []
    for outcome in run_all(job, work, items, workers, attempts=attempts):
        if isinstance(outcome, DbmigError):
            raise outcome
        results.append(outcome)
    return results


def run_all[Item, Result](
    job: Job,
    work: Callable[[Item], Result],
    items: Sequence[Item],
    workers: int,
    *,
    attempts: int = 1,
    tick: Callable[[], None] = lambda: None,
    fork: bool = False,
) -> list[Result | DbmigError]:
    """Return each item's result or error. A passing error is tried again up to `attempts`.

    `fork` asks for processes. Drivers give up the interpreter's lock for every row that they
    read, and threads that fight over it run at half speed or less.
    """

    def guarded(index: int) -> Result | DbmigError:
        try:
            return retrying(job, lambda: work(items[index]), attempts)
        except DbmigError as error:
            return error.with_traceback(None)

    if not items:
        return []
    workers = max(1, min(workers, len(items)))
    can_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
    fork = fork and can_fork and workers > 1 and job.source.forks and job.target.forks
    start = _processes if fork else _threads
    with start(job, guarded, workers) as submit:
        pending = [submit(index) for index in range(len(items))]
        waiting = set(pending)
        while waiting:
            done, waiting = futures.wait(waiting, _TICK_SECONDS, futures.FIRST_EXCEPTION)
            for future in done:
                _outcome(future)  # a bug stops all at once
            if job.stopped.is_set():
                raise Cancelled
            tick()
        return [_outcome(future) for future in pending]


def retrying[Result](job: Job, work: Callable[[], Result], attempts: int) -> Result:
    for attempt in range(attempts - 1):
        try:
            return work()
        except TransientError:
            job.stopped.wait(0.5 * 4**attempt)
            job.close()  # the idle connections may have been cut too
    return work()


def before_fork() -> None:
    """Wait, briefly, until this process's other threads are asleep or gone.

    A thread that has been joined goes on to clean up, under OpenSSL's locks. A child that inherits
    one of those held would wait for ever at its first TLS connection.
    """

    def busy(task: Path) -> bool:
        with suppress(OSError):
            return (task / "stat").read_text().rpartition(") ")[2].startswith(("R", "D"))
        return False

    own, deadline = str(threading.get_native_id()), time.monotonic() + _SETTLING_SECONDS
    while time.monotonic() < deadline:
        if not any(busy(task) for task in Path("/proc/self/task").glob("*") if task.name != own):
            return
        time.sleep(0.001)


def _outcome(future: futures.Future[Any]) -> Any:
    try:
        return future.result()
    except futures.BrokenExecutor:
        return TransientError("a worker process was killed; run it again to resume")


Submit = Callable[[int], futures.Future[Any]]


@contextmanager
def _threads(job: Job, work: Callable[[int], Any], workers: int) -> Iterator[Submit]:
    pool = futures.ThreadPoolExecutor(workers, "dbmig")
    try:
        yield lambda index: pool.submit(work, index)
    except BaseException:
        job.cancel()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _processes(job: Job, work: Callable[[int], Any], workers: int) -> Iterator[Submit]:
    job.close()  # a connection must not be shared with a child
    before_fork()
    watched, held = os.pipe()
    context = multiprocessing.get_context("fork")
    pool = futures.ProcessPoolExecutor(workers, context, _start_worker, (job, work, watched, held))
    try:
        yield lambda index: pool.submit(_run_forked, index)
    finally:
        os.close(held)
        pool.shutdown(cancel_futures=True)
        os.close(watched)


def _start_worker(job: Job, work: Callable[[int], Any], watched: int, held: int) -> None:
    global _forked_work
    _forked_work = work
    os.close(held)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # or it would die with its query still running

    def follow_parent() -> None:
        os.read(watched, 1)  # returns when the parent lets go, or dies
        job.source.cancel()
        job.target.cancel()
        job.close()
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


def _run_forked(index: int) -> Any:
    return _forked_work(index)
