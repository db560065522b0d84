"""Stands in for a model's trial, whose new process would take a hundred times as long as most inputs.

One lasting process tries each model first. What it survives is loaded in the search's own process, where
branches are counted and a crash is a fault. What it does not survive is left to the real trial.
"""

import multiprocessing
import re
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from unet_fx.models import trial, trial_child

PATIENCE_S = 1
# The search keeps the working memory of every model so far, so larger ones are left to the real trial.
MAX_PEAK_KB = 1 << 19


class Scout:
    def __init__(self) -> None:
        self._process = None

    def require_pass(self, kind: str, contents: bytes) -> None:
        verdict = self._ask(kind, contents)
        if verdict is None:
            print("The real trial judges this input", file=sys.stderr)
            trial.try_in_child(kind, contents)
        elif verdict != trial.PASSED:
            trial_child.try_out(kind, contents)  # For its branches, and the kind of its error.

    def _ask(self, kind: str, contents: bytes) -> str | None:
        if not self._process:
            context = multiprocessing.get_context("spawn")
            self._pipe, far_end = context.Pipe()
            self._process = context.Process(target=_serve, args=(far_end,), daemon=True)
            self._process.start()
            far_end.close()
            self._pipe.recv()
        with suppress(EOFError, OSError):
            self._pipe.send((kind, contents))
            if self._pipe.poll(PATIENCE_S):
                return self._pipe.recv()
        self._process.kill()
        self._process.join()
        self._pipe.close()
        self._process = None
        return None


def _serve(pipe: Connection) -> None:
    import unet_fx.models.deepfilternet
    import unet_fx.models.onnx  # noqa: F401

    trial_child.leave_nothing_behind()
    pipe.send("ready")
    with suppress(EOFError):
        while True:
            verdict = trial_child.verdict_on(*pipe.recv())
            if _peak_kb() > MAX_PEAK_KB:
                return
            pipe.send(verdict)


def _peak_kb() -> int:
    """`getrusage` would count the parent's peak too."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
