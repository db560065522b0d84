"""A worker process. It reads pickled recipes and tasks, and writes progress and outcomes.

It ends when its parent does: its next read finds nothing, or its next reply fails.
"""

import os
import pickle
import signal
import sys
from contextlib import suppress
from typing import BinaryIO

from unet_fx.files.batch.one_file import run_task
from unet_fx.files.batch.progress import Pace
from unet_fx.files.heap import keep_freed_memory


def serve(requests: BinaryIO, replies: BinaryIO) -> None:
    pace = Pace()

    def reply(message: object) -> None:
        try:
            pickle.dump(message, replies)
            replies.flush()
        except OSError:
            sys.exit()  # Unwinds, which removes a half-written output.

    def report_progress(done_frames: int, total_frames: int | None) -> None:
        if pace.is_due():
            reply((done_frames, total_frames))

    with suppress(EOFError):
        recipe, tasks = pickle.load(requests)
        while True:
            for task in tasks:
                reply(run_task(recipe, task, report_progress))
            new_recipe, tasks = pickle.load(requests)
            recipe = new_recipe or recipe


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on.
    keep_freed_memory()
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as to_parent:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Plugins print.
        serve(sys.stdin.buffer, to_parent)
