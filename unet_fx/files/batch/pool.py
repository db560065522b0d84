"""Worker processes, each with one file at a time, so that a crash costs that file alone.

They are plain subprocesses: `multiprocessing` would run the caller's script again in each, and a pool
of its kind fails every waiting task when one process dies.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, cast

from unet_fx.engine.loader import load_engine
from unet_fx.files.batch.results import Outcome, failed
from unet_fx.files.batch.task import Recipe, Task
from unet_fx.places import import_path

Advance = Callable[[Task, int, int | None], object]  # With the frames done, and the total.

_TUNING = {"OPENBLAS_NUM_THREADS": "1"}


class WorkerPool:
    """Lends a process to each thread that calls `run`, and keeps it for the next call."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._batch_ids: dict[_Worker, str] = {}  # The batch that each worker last served.
        self._idle: list[_Worker] = []
        self._stopped_batch_ids: set[str] = set()

    def run(self, recipe: Recipe, tasks: Sequence[Task], advance: Advance | None = None) -> list[Outcome]:
        load_engine()  # Fills a cold cache once, which each new worker would otherwise do.
        outcomes: list[Outcome] = []
        while len(outcomes) < len(tasks):
            outcomes += self._run_until_death(recipe, tasks[len(outcomes) :], advance)
        return outcomes

    def stop(self, batch_id: str) -> None:
        """End the batch's workers now. What they were writing is left for `clear_leftovers`."""
        with self._lock:
            self._stopped_batch_ids.add(batch_id)
            for worker in [worker for worker, served in self._batch_ids.items() if served == batch_id]:
                worker.kill()
                if worker in self._idle:
                    self._idle.remove(worker)
                    self._retire(worker)

    def _run_until_death(
        self, recipe: Recipe, tasks: Sequence[Task], advance: Advance | None
    ) -> list[Outcome]:
        """The outcomes of one or more of `tasks`, from the first on."""
        with self._lock:
            if recipe.batch_id in self._stopped_batch_ids:
                return [failed("the batch was stopped")]
            try:
                worker = self._take()
            except OSError as error:
                return [failed(f"no process could be started for it: {error.strerror or error}")]
            knows_recipe = self._batch_ids.get(worker) == recipe.batch_id
            self._batch_ids[worker] = recipe.batch_id
        outcomes: list[Outcome] = []
        try:
            worker.send((None if knows_recipe else recipe, tasks))
            for task in tasks:
                outcomes.append(worker.outcome(task, advance))
        except (OSError, EOFError, pickle.UnpicklingError):
            with self._lock:
                death = _death(self._retire(worker))
            return [*outcomes, failed(f"the process that was denoising it died: {death}")]
        with self._lock:
            self._idle.append(worker)
        return outcomes

    def _take(self) -> "_Worker":
        while self._idle:
            worker = self._idle.pop()
            if worker.is_alive():
                return worker
            self._retire(worker)
        return _Worker()

    def _retire(self, worker: "_Worker") -> int:
        del self._batch_ids[worker]
        return worker.close()


class _Worker:
    def __init__(self) -> None:
        # The caller's packages, but never the modules that happen to lie among the recordings.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=_TUNING | os.environ | {"PYTHONPATH": import_path()},
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)

    def send(self, request: tuple[Recipe | None, Sequence[Task]]) -> None:
        pickle.dump(request, self._requests)
        self._requests.flush()

    def outcome(self, task: Task, advance: Advance | None) -> Outcome:
        while not isinstance(reply := pickle.load(self._replies), Outcome):
            if advance:
                advance(task, *reply)
        return reply

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> int:
        self._process.kill()
        return self._process.wait()

    def close(self) -> int:
        exit_status = self.kill()
        self._replies.close()
        with suppress(OSError):
            self._requests.close()
        return exit_status


def _death(exit_status: int) -> str:
    return (exit_status < 0 and signal.strsignal(-exit_status)) or f"exit status {exit_status}"
