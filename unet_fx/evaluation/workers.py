"""Runs tasks in processes that hold one each, so that a crash in a metric's C code costs that task alone."""

import multiprocessing
import signal
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from unet_fx.errors import one_line
from unet_fx.files.heap import keep_freed_memory

Task = TypeVar("Task")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Crash:
    cause: str


def run_tasks(
    work: Callable[[Task], Answer], tasks: Iterable[Task], jobs: int
) -> Generator[tuple[Task, Answer | Crash], None, None]:
    """In the order in which they finish. `work` is pickled once for each process."""
    waiting = iter(tasks)
    busy: dict[Connection, tuple[_Worker, Task]] = {}

    def start_next(worker: _Worker | None) -> None:
        for task in islice(waiting, 1):
            worker = worker or _Worker(work)
            busy[worker.pipe] = worker, task
            worker.send(task)
            return
        if worker:
            worker.stop()

    try:
        for worker in [_Worker(work) for _ in range(jobs)]:  # Together, since each takes a while to start.
            start_next(worker)
        while busy:
            pipe: Any = wait(list(busy))[0]
            worker, task = busy.pop(pipe)
            try:
                answer = pipe.recv()
            except (EOFError, OSError):
                answer = Crash(f"the process that was scoring it died: {worker.stop()}")
                start_next(None)
            else:
                start_next(worker)
            yield task, answer
    finally:
        for worker, _ in busy.values():
            worker.stop()


class _Worker:
    def __init__(self, work: Callable[[Any], object]) -> None:
        context = multiprocessing.get_context("spawn")  # A fork would copy the progress bar's locks.
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()
        self._unsent: list[object] = [work]  # Its imports are slow, so they wait until Ctrl-C is ignored.

    def send(self, task: object) -> None:
        with suppress(OSError):  # A death shows when the answer is read.
            for message in (*self._unsent, task):
                self.pipe.send(message)
        self._unsent.clear()

    def stop(self) -> str:
        """How it ended."""
        self._process.kill()
        self._process.join()
        self.pipe.close()
        status = self._process.exitcode or 0
        return (status < 0 and signal.strsignal(-status)) or f"exit status {status}"


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on.
    keep_freed_memory()
    with suppress(EOFError, OSError):  # The parent has gone.
        work = pipe.recv()
        while True:
            task = pipe.recv()
            try:
                answer = work(task)
            except Exception as error:  # Such as MemoryError: hours of other scores must survive it.
                answer = Crash(f"{type(error).__name__}: {one_line(error)}")
            pipe.send(answer)
