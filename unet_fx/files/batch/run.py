"""`denoise_files`: a batch from its arguments to its last result."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import fields, replace
from functools import partial
from itertools import chain
from numbers import Integral
from pathlib import Path
from typing import Unpack

from unet_fx.engine.loader import load_engine
from unet_fx.errors import SettingError
from unet_fx.files.batch.claims import Claims
from unet_fx.files.batch.ledger import Ledgers
from unet_fx.files.batch.one_file import mirror_folders, run_task
from unet_fx.files.batch.plan import Plan, Planner
from unet_fx.files.batch.progress import BatchProgress, Tracker
from unet_fx.files.batch.results import BatchResult, Outcome, Status
from unet_fx.files.batch.targets import checked_destination
from unet_fx.files.batch.task import Finished, Recipe, Task
from unet_fx.files.cores import usable_cores
from unet_fx.files.keep import StretchLike, parse_stretches
from unet_fx.files.naming import STANDARD_STREAM, PathLike
from unet_fx.graph.preset import PresetLike, resolve_preset
from unet_fx.saving.partial import clear_leftovers
from unet_fx.settings import SettingKeywords

MAX_JOBS = 1_024

_OUTCOME_FIELDS = [field.name for field in fields(Outcome)]


def denoise_files(
    inputs: PathLike | Iterable[PathLike],
    destination: PathLike | None = None,
    *,
    jobs: int | None = None,
    preset: PresetLike | None = None,
    keep: Iterable[StretchLike] = (),
    overwrite: bool = False,
    dask: str | None = None,
    report: PathLike | None = None,
    progress: Callable[[BatchProgress], object] | None = None,
    isolate: bool = True,
    **settings: Unpack[SettingKeywords],
) -> Generator[BatchResult, None, None]:
    """Denoise files and folders, and yield each file's result as it is known.

    Nothing happens until the first result is asked for, and closing the generator stops the work.
    A file that fails is a result, not an exception. Outputs that are already done are skipped.

    Args:
        inputs: Files, and folders to search at any depth.
        destination: A folder, or for one file its output. By default `talk.wav` becomes
            `talk.denoised.wav`, and the folder `talks` becomes `talks.denoised`.
        jobs: How many cores to use. By default, all that this process may.
        preset, keep, settings: As for `denoise_file`, and the same for every file.
        overwrite: Whether to replace outputs that exist and are not this batch's finished work.
        dask: The address of a Dask scheduler, whose workers see the files under the same paths.
        report: A .csv or .json file to write, with a row for each result.
        progress: Called about ten times a second, from the thread that draws the results.
            An exception raised there stops the work.
        isolate: If false, work in this process, one file at a time. That starts sooner, but a decoder
            that crashes takes the caller with it.

    Raises:
        SettingError, PresetError, ModelError: The arguments are wrong, and no file was tried.
        FileError: The report cannot be written, or the Dask scheduler is lost.
    """
    names = [os.fspath(name) for name in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    destination = checked_destination(names, None if destination is None else os.fspath(destination))
    is_piped = STANDARD_STREAM in (*names, destination)
    _check_workforce(jobs, dask, is_piped)
    recipe = Recipe(resolve_preset(preset, settings), parse_stretches(keep))
    recipe.preset.check()
    ledgers, tracker = Ledgers(recipe), Tracker(progress)

    with ExitStack() as stack:
        if dask:
            from unet_fx.files.batch.cluster import connection, on_cluster

            client = stack.enter_context(connection(dask))
        plan, add_row = _prepare(names, destination, overwrite, report, ledgers, tracker, stack)
        # Before, to make room on the disk, and after, for the workers that were killed in this run.
        _clear_leftovers(plan, recipe)
        stack.callback(_clear_leftovers, plan, recipe)
        if dask:
            finished = on_cluster(replace(recipe, threads=1), plan.tasks, tracker, client)
        else:
            finished = _on_this_machine(recipe, plan.tasks, tracker, jobs, isolate and not is_piped)
        stack.enter_context(closing(finished))

        tracker.begin(len(plan.left_out) + len(plan.settled), plan.tasks)
        for result in chain(_settled_results(plan), _new_results(finished, ledgers, tracker)):
            add_row(result)
            tracker.tell()
            yield result


def _check_workforce(jobs: int | None, dask: str | None, is_piped: bool) -> None:
    if jobs is not None and not (isinstance(jobs, Integral) and 1 <= jobs <= MAX_JOBS):
        raise SettingError(f"jobs must be a whole number from 1 to {MAX_JOBS}, not {jobs!r}")
    if dask is not None and not (dask and isinstance(dask, str)):
        raise SettingError(f"dask must be a scheduler's address, such as tcp://host:8786, not {dask!r}")
    if dask and jobs:
        raise SettingError("--jobs does not go with --dask: each thread of the cluster takes one file")
    if dask and is_piped:
        raise SettingError("- does not go with --dask: the cluster cannot reach this pipe")


def _prepare(
    names: list[str],
    destination: str | None,
    overwrite: bool,
    report_path: PathLike | None,
    ledgers: Ledgers,
    tracker: Tracker,
    stack: ExitStack,
) -> tuple[Plan, Callable[[BatchResult], object]]:
    claims = Claims()
    planner = Planner(ledgers, claims, overwrite, tracker.tell)
    if report_path is None:
        return planner.plan(names, destination), lambda result: None
    from unet_fx.files.batch.report import Report  # Late, to keep the command quick on one file.

    report = Report(Path(report_path))
    plan = planner.plan(names, destination)
    _mirror_early(Path(report_path).absolute().parent, plan.tasks)
    return plan, stack.enter_context(report.writing(claims, plan.files, overwrite))


def _mirror_early(folder: Path, tasks: list[Task]) -> None:
    """A report in the output folder must not be what makes that folder, open to all."""
    with suppress(OSError, StopIteration):  # The report and the tasks name their own failures.
        if not folder.exists():
            mirror_folders(next(task for task in tasks if task.output.absolute().is_relative_to(folder)))


def _on_this_machine(
    recipe: Recipe, tasks: list[Task], tracker: Tracker, jobs: int | None, isolate: bool
) -> Finished:
    if not tasks:
        return
    if not isolate:
        yield from _in_this_process(replace(recipe, threads=jobs), tasks, tracker)
        return
    from unet_fx.files.batch.dispatch import in_workers  # Late, to keep the command quick on one file.

    cores = jobs or usable_cores()
    workers = min(cores, len(tasks))
    load_engine()  # Here, where Ctrl-C can stop a compilation.
    yield from in_workers(replace(recipe, threads=cores // workers), tasks, tracker, workers)


class _Cancelled(BaseException):
    """Carries the caller's own exception past everything that would make it one file's failure."""


def _in_this_process(recipe: Recipe, tasks: list[Task], tracker: Tracker) -> Finished:
    def advance(task: Task, done_frames: int, total_frames: int | None) -> None:
        tracker.advance(task, done_frames, total_frames)
        try:
            tracker.tell()
        except Exception as error:
            raise _Cancelled(error) from None

    for task in tasks:
        try:
            outcome = run_task(recipe, task, partial(advance, task))
        except _Cancelled as cancelled:
            raise cancelled.args[0] from None
        yield task, outcome


def _settled_results(plan: Plan) -> Iterator[BatchResult]:
    for source, outcome in plan.left_out:
        yield _result(source, None, outcome)
    for task, outcome in plan.settled:
        yield _result(task.source, task.output, outcome)


def _new_results(finished: Finished, ledgers: Ledgers, tracker: Tracker) -> Iterator[BatchResult]:
    for task, outcome in finished:
        if outcome.status is Status.FAILED and not (task.overwrite or task.is_piped):
            # Another run may have got there first, or a worker may have died with its work done.
            outcome = ledgers.finished_work(task.source, str(task.output)) or outcome
        tracker.finish(task)
        yield _result(task.source, task.output, outcome)


def _result(source: str, output: Path | None, outcome: Outcome) -> BatchResult:
    values = {name: getattr(outcome, name) for name in _OUTCOME_FIELDS}
    return BatchResult(source=Path(source), destination=output, **values)


def _clear_leftovers(plan: Plan, recipe: Recipe) -> None:
    for folder in plan.output_folders:
        clear_leftovers(Path(recipe.working_folder, folder))
