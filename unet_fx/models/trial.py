"""A stranger's graph can crash, hang or exhaust ONNX Runtime, so a process of its own tries it first."""

import hashlib
import os
import platform
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, cast

import platformdirs

from unet_fx.errors import ModelError
from unet_fx.places import import_path

MODELS_FOLDER = Path(__file__).parent
MAX_CPU_SECONDS = 20  # So that a busy machine does not fail a good model.
MAX_WALL_SECONDS = 120
MAX_MEMORY_BYTES = 1536 << 20  # Above all that `runtime` allows, whose messages say more.
POLL_SECONDS = 0.03
PASSED, REFUSED = "passed", "refused: "  # The child's last line.

_children: set["subprocess.Popen[bytes]"] = set()


def require_pass(kind: str, contents: bytes) -> None:
    """Raises `ModelError` unless the module `kind` can load and run `contents`. A pass is remembered."""
    digest = hashlib.sha256(_loading_digest())
    digest.update(contents)
    record = platformdirs.user_cache_path("unet-fx", appauthor=False) / "tried-models" / digest.hexdigest()
    if not os.path.isfile(record):  # noqa: PTH113 (`Path.is_file` raises in a folder that cannot be read)
        try_in_child(kind, contents)
        with suppress(OSError):
            record.parent.mkdir(parents=True, exist_ok=True)
            record.touch()


def try_in_child(kind: str, contents: bytes) -> None:
    with _start(kind, len(contents)) as child:
        try:
            _children.add(child)
            # The child reads all before it parses any, so this cannot wait on the model.
            with suppress(OSError), cast(IO[bytes], child.stdin) as request:
                request.write(contents)
            _wait_within_limits(child)
        finally:
            _children.discard(child)
            child.kill()
            child.wait()
        verdict = cast(IO[bytes], child.stdout).read().decode(errors="replace").rpartition("\n")[2]
    if verdict.startswith(REFUSED):
        raise ModelError(verdict.removeprefix(REFUSED))
    if (status := child.returncode) or verdict != PASSED:
        death = (status < 0 and signal.strsignal(-status)) or f"exit status {status}"
        raise ModelError(f"the process that was trying it out died: {death}")


def stop_trials() -> None:
    """For a program that is ending. Each thread that waits for a trial gets an error."""
    for child in list(_children):
        child.kill()


def _start(kind: str, size_bytes: int) -> "subprocess.Popen[bytes]":
    """The child is told the size, since a fork by another thread would keep its pipe from ending."""
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__name__}_child", kind, str(size_bytes)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": import_path(), "OPENBLAS_NUM_THREADS": "1"},
        )
    except OSError as error:
        raise ModelError(f"no process could be started to try it out: {error.strerror}") from error


def _wait_within_limits(child: "subprocess.Popen[bytes]") -> None:
    """Watched from outside, since only Linux would hold a process to a limit on memory."""
    import psutil  # type: ignore[import-untyped]

    deadline = time.monotonic() + MAX_WALL_SECONDS
    while child.poll() is None:
        with suppress(psutil.Error):  # It may have ended just now.
            process = psutil.Process(child.pid)
            # On Windows, a virtual environment's Python only starts the real one.
            family = [process, *(process.children() if psutil.WINDOWS else ())]
            if sum(each.memory_info().rss for each in family) > MAX_MEMORY_BYTES:
                raise ModelError(f"it takes more than {MAX_MEMORY_BYTES >> 20} MB of memory to load and run")
            if sum(sum(each.cpu_times()[:2]) for each in family) > MAX_CPU_SECONDS:
                raise ModelError(f"it did not finish loading and a short trial in {MAX_CPU_SECONDS:g} s")
        if time.monotonic() > deadline:
            raise ModelError(f"its trial was still waiting after {MAX_WALL_SECONDS:g} s")
        with suppress(subprocess.TimeoutExpired):
            child.wait(POLL_SECONDS)


@cache
def _loading_digest() -> bytes:
    """Of all but the model that decides a trial."""
    import onnxruntime

    digest = hashlib.sha256(repr((onnxruntime.__version__, sys.platform, platform.machine())).encode())
    for source in sorted(MODELS_FOLDER.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.digest()
