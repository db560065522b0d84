"""Carries out one task, in whichever process it was sent to."""

import os
import time
from pathlib import Path

from unet_fx.errors import UnetFxError
from unet_fx.files.batch.ledger import Entry
from unet_fx.files.batch.results import Outcome, Status, failed
from unet_fx.files.batch.task import Recipe, Task
from unet_fx.files.failures import os_errors_as
from unet_fx.files.job import FileJob, ProgressCallback
from unet_fx.files.naming import names_folder
from unet_fx.saving.access import make_folder_like


def run_task(recipe: Recipe, task: Task, progress: ProgressCallback) -> Outcome:
    try:
        # A cluster's worker is elsewhere, and a caller may move.
        return _denoise(recipe, task.seen_from_here(recipe.working_folder), progress)
    except UnetFxError as error:
        return failed(str(error))
    except Exception as error:  # Whatever a decoder raises, the other files go on.
        return failed(f"{type(error).__name__}: {error}")


def mirror_folders(task: Task) -> None:
    """Make the output's folder like the one that holds the source, and so on up."""
    for level in reversed(range(task.mirrored_levels)):
        make_folder_like(Path(task.source).parents[level], task.output.parents[level])


def _denoise(recipe: Recipe, task: Task, progress: ProgressCallback) -> Outcome:
    output, record, makes_folder = task.output, None, False
    if not task.is_piped:
        with os_errors_as("cannot be read"):
            record = Entry(task, output, recipe).record
        if task.destination and not os.path.isdir(output.parent):  # noqa: PTH112
            makes_folder = names_folder(task.destination)
            with os_errors_as(f"cannot make the folder {output.parent}"):
                mirror_folders(task)
    start_s = time.perf_counter()
    job = FileJob(recipe.graphs, recipe.keep, progress)
    result = job.run(Path(task.source), output, task.overwrite, makes_folder, record)
    return Outcome(
        Status.DONE,
        duration_s=result.duration_s,
        level_change_db=result.level_change_db,
        clipped_samples=result.clipped_samples,
        notes=result.notes,
        elapsed_s=time.perf_counter() - start_s,
    )
