"""Decides, before anything is written, which files are to be denoised and why the others are not."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from unet_fx.errors import FileError, SettingError
from unet_fx.files.batch.claims import Claims
from unet_fx.files.batch.ledger import Ledgers
from unet_fx.files.batch.results import Outcome, failed, skipped, unreadable
from unet_fx.files.batch.scan import Found
from unet_fx.files.batch.targets import is_one_file, targets
from unet_fx.files.batch.task import Task
from unet_fx.files.naming import STANDARD_STREAM
from unet_fx.saving.output import check_free

MAX_FILES = 2_000_000

_EARLIER_OUTPUT = skipped("an earlier output")
_IN_OUTPUT_FOLDER = skipped("inside the output folder")


@dataclass
class Plan:
    tasks: list[Task] = field(default_factory=list)
    settled: list[tuple[Task, Outcome]] = field(default_factory=list)
    left_out: list[tuple[str, Outcome]] = field(default_factory=list)  # These have no output.
    output_folders: set[str] = field(default_factory=set)

    def files(self) -> Iterator[tuple[Path, Path | None]]:
        """Each input with its output."""
        yield from ((Path(source), None) for source, _ in self.left_out)
        yield from ((Path(task.source), task.output) for task, _ in self.settled)
        yield from ((Path(task.source), task.output) for task in self.tasks)


class Planner:
    def __init__(self, ledgers: Ledgers, claims: Claims, overwrite: bool, tick: Callable[[], object]) -> None:
        self._ledgers, self._claims, self._overwrite, self._tick = ledgers, claims, overwrite, tick
        self._plan = Plan()

    def plan(self, inputs: Sequence[str], destination: str | None) -> Plan:
        # To overwrite one named file is to ask for it anew. A batch with that flag still resumes.
        resumes = not (self._overwrite and is_one_file(inputs))
        for task in self._sources(inputs, destination):
            self._tick()
            if task.is_piped:
                self._plan.tasks.append(replace(task, overwrite=self._overwrite))
            else:
                self._assign(task, resumes)
        return self._plan

    def _sources(self, inputs: Sequence[str], destination: str | None) -> list[Task]:
        """A task for each file that is an input. All of them are protected before any output is chosen."""
        originals: list[Task] = []
        earlier_outputs: list[Task] = []
        for count, (found, task) in enumerate(targets(inputs, destination)):
            self._tick()
            if count >= MAX_FILES:
                raise SettingError(f"a batch takes at most {MAX_FILES:,} files; give it fewer folders")
            if task.source == STANDARD_STREAM:
                originals.append(task)
            elif not (status := self._status(found)):
                continue
            elif found.is_in_output_folder:
                if not self._ledgers.is_output(task.source):
                    self._claims.protect(status)
                    self._plan.left_out.append((task.source, _IN_OUTPUT_FOLDER))
            elif self._ledgers.is_output(task.source):
                earlier_outputs.append(replace(task, size_bytes=status.st_size))
            else:
                self._claims.protect(status)  # A name alone does not prove that it can be made again.
                kind = earlier_outputs if found.is_named_as_output else originals
                kind.append(replace(task, size_bytes=status.st_size))
        if originals:
            self._plan.left_out += ((task.source, _EARLIER_OUTPUT) for task in earlier_outputs)
            return originals
        for task in earlier_outputs:  # With nothing else, they are what the user means.
            self._claims.protect(Path(task.source).stat())
        return earlier_outputs

    def _status(self, found: Found) -> os.stat_result | None:
        """Of an ordinary file. Anything else is left out."""
        outcome = found.outcome
        if not outcome:
            try:
                status = os.stat(found.path)  # noqa: PTH116
                if stat.S_ISREG(status.st_mode):
                    return status
                outcome = failed("is a pipe or a device, not a file")
            except OSError as error:
                outcome = unreadable(error)
        self._plan.left_out.append((found.path, outcome))
        return None

    def _assign(self, task: Task, resumes: bool) -> None:
        output = str(task.output)
        rival = self._claims.claim(output, task.source)
        if rival and os.path.realpath(rival) == os.path.realpath(task.source):
            return  # It was named twice.
        self._plan.output_folders.add(os.path.dirname(output))  # noqa: PTH120
        # Only what is there now may be replaced, never what another task or run writes meanwhile.
        exists = os.path.lexists(output)
        outcome = None
        if rival:
            outcome = failed(f"{output} is already the output of {rival}")
        elif exists:
            outcome = self._outcome_of_existing(task.source, output, resumes)
        if outcome:
            self._plan.settled.append((task, outcome))
        else:
            self._plan.tasks.append(replace(task, overwrite=True) if exists else task)

    def _outcome_of_existing(self, source: str, output: str, resumes: bool) -> Outcome | None:
        if self._claims.is_input(output):
            return failed(f"its output {output} would replace an input")
        if resumes and (outcome := self._ledgers.finished_work(source, output)):
            return outcome
        try:
            check_free(Path(output), None, self._overwrite)
        except FileError as error:
            is_other_work = self._ledgers.is_output(output)
            return failed(
                f"{error} (it is from another input or other settings)" if is_other_work else str(error)
            )
        except OSError as error:
            return failed(f"cannot write {output}: {error.strerror}")
        return None
