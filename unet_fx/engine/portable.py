"""The engine as LLVM bitcode, which suits any processor. Making it is the slow part of compiling.

The package's build runs `python -m unet_fx.engine.portable FOLDER`, so users wait only after an edit.
"""

import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import llvmlite.binding as llvm

from unet_fx.engine import cache
from unet_fx.errors import UnetFxError
from unet_fx.places import import_path

LLVM_VERSION: int = llvm.llvm_version_info[0]
# Numba would optimise each function again with each of its callers, and for this processor.
NUMBA_VARIABLES = {"NUMBA_OPT": "0", "NUMBA_CPU_NAME": "generic"}

_log = logging.getLogger(__package__)
_abandoned = threading.Event()


def portable_code() -> bytes:
    for version in range(LLVM_VERSION, 0, -1):  # LLVM reads what earlier versions wrote.
        if bitcode := cache.read(_entry_name(version)):
            return bitcode
    if not _abandoned.is_set():
        _log.warning("Compiling the denoiser. This happens once, and takes some seconds.")
    bitcode = _compile_in_child()
    cache.write(_entry_name(LLVM_VERSION), bitcode)
    return bitcode


def save_in(folder: Path, bitcode: bytes) -> None:
    cache.write_in(folder, _entry_name(LLVM_VERSION), bitcode)


def abandon_compiling() -> None:
    """For a program that is ending. A thread that waits for the compiler, now or later, gets an error."""
    _abandoned.set()


def _entry_name(llvm_version: int) -> str:
    return cache.entry_name(f"llvm{llvm_version}")


def _compile_in_child() -> bytes:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        cwd=cache.ENGINE_FOLDER,
        env=os.environ | {"PYTHONPATH": import_path()},
        stdin=subprocess.DEVNULL,
        stdout=pipe,
        stderr=pipe,
    ) as compiler:
        try:
            bitcode, complaint = _output_of(compiler)
        finally:
            compiler.kill()
    if compiler.returncode:
        raise RuntimeError(f"The engine did not compile:\n{complaint.decode(errors='replace')}")
    return bitcode


def _output_of(compiler: "subprocess.Popen[bytes]") -> tuple[bytes, bytes]:
    while not _abandoned.is_set():
        with suppress(subprocess.TimeoutExpired):
            return compiler.communicate(timeout=0.1)
    raise UnetFxError("the denoiser was not compiled, because the program is ending")


def _compile_here() -> bytes:
    """Numba reads its switches as it is imported, and the user's must not reach the code."""
    for name in [name for name in os.environ if name.startswith("NUMBA_")]:
        del os.environ[name]
    os.environ.update(NUMBA_VARIABLES)
    from unet_fx.engine.compiler import compile_engine

    return compile_engine()


if __name__ == "__main__":
    if sys.argv[1:]:
        save_in(Path(sys.argv[1]), _compile_here())
    else:
        sys.stdout.buffer.write(_compile_here())
