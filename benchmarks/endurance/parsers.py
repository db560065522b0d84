"""Each parser under atheris, in a process of its own, with one process for each core."""

import math
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

from benchmarks.endurance.scope import Row, Scope
from unet_fx.files.cores import usable_cores

MEMORY_CAP_MB = 2048  # Above the memory that the product allows ONNX models.
INPUT_LIMIT_S = 60  # Above the time that the product allows a model's trial.


def fuzzing(scope: Scope) -> Iterator[Row]:
    with ThreadPoolExecutor(usable_cores()) as pool:
        parsers = dict.fromkeys(scope.parsers)  # One that was named twice would share its folder.
        yield from pool.map(lambda name: _fuzz(name, scope.fuzz_folder / name, scope.fuzz_seconds), parsers)


def _fuzz(parser: str, folder: Path, seconds: int) -> Row:
    """A crash ends the process, so another takes up the time that is left."""
    faults, log = folder / "faults", folder / "log.txt"
    if faults.exists():  # Earlier faults are tried again, with the corpus.
        shutil.copytree(faults, folder / "corpus", dirs_exist_ok=True)
        shutil.rmtree(faults)
    faults.mkdir(parents=True)
    limits = [
        f"-rss_limit_mb={MEMORY_CAP_MB}",
        f"-timeout={INPUT_LIMIT_S}",
        f"-report_slow_units={INPUT_LIMIT_S}",
    ]
    deadline, cpu_s, status = time.monotonic() + seconds, 0.0, 1
    with log.open("wb") as output:
        while status and (left_s := math.ceil(deadline - time.monotonic())) > 0:
            known = len(list(faults.iterdir()))
            command = [sys.executable, "-m", "benchmarks.endurance.fuzz", parser, folder, *limits]
            status, used_s = _run([*command, f"-max_total_time={left_s}"], output)
            cpu_s += used_s
            if len(list(faults.iterdir())) == known:
                break  # It is done, or would only fail in the same way again.
    text, found = log.read_text(errors="replace"), sorted(faults.iterdir())
    for path in found or [log] * bool(status):
        print(f"{parser}: see {path}", file=sys.stderr)

    def figures(pattern: str) -> list[int]:
        return [int(figure) for figure in re.findall(pattern + r": +(\d+)", text)] or [0]

    cells = {
        "Parser": parser,
        "Seconds": str(seconds),
        "CPU seconds": f"{cpu_s:.0f}",
        "Inputs": f"{sum(figures('number_of_executed_units')):,}",
        "Branches": f"{max(figures('cov')):,}",
        "Peak MB": str(max(figures("peak_rss_mb"))),
        "Faults": str(len(found)),
    }
    return Row(cells, holds=not found and not status)


def _run(command: list[str | Path], output: BinaryIO) -> tuple[int, float]:
    """The exit status, and the CPU seconds of this process and its children, whatever runs beside it."""
    # A child's peak memory counts its parent's, so a shell stands in between.
    with subprocess.Popen(
        ["sh", "-c", '"$@"; exit', "sh", *command], stdout=output, stderr=output
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    return os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime
