"""Loads the engine's machine code, making it first on a new machine."""

import ctypes
import logging
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import llvmlite
import llvmlite.binding as llvm
from numpy.typing import NDArray

from unet_fx.engine import cache
from unet_fx.engine.machine import SYMBOL_PREFIX, machine_code, processor, target_machine
from unet_fx.engine.portable import portable_code

_log = logging.getLogger(__package__)
_loading = threading.Lock()
if hasattr(os, "register_at_fork"):  # A child forked during the load would wait for this lock for ever.
    os.register_at_fork(
        before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release
    )


@dataclass(frozen=True)
class Engine:
    """The C functions of `processor` and `exchange`. A call releases the GIL."""

    size: Any
    init: Any
    run: Any
    analyse_batch: Any
    run_batch: Any
    code_owner: object


def bind(function: Any, *arrays: NDArray[Any]) -> Callable[[int], int]:
    """`function` with all but the count filled in. Converting them once saves two thirds of each call."""
    unchecked: Any = ctypes.cast(function, ctypes.CFUNCTYPE(ctypes.c_int64))
    unchecked.argtypes = None
    unchecked.arrays = arrays  # A call under way keeps its memory alive, whatever other threads do.
    return partial(unchecked, *(ctypes.c_void_p.from_param(array.ctypes.data) for array in arrays))


def load_engine() -> Engine:
    with _loading:
        return _load_once()


@lru_cache(maxsize=1)
def _load_once() -> Engine:
    linker = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    linker.add_object_file(llvm.ObjectFileRef.from_data(_object_code()))
    linker.finalize_object()

    def function(name: str, result: type, *arguments: type) -> Callable[..., int]:
        return ctypes.CFUNCTYPE(result, *arguments)(linker.get_function_address(SYMBOL_PREFIX + name))

    address, int32, int64, double = ctypes.c_void_p, ctypes.c_int32, ctypes.c_int64, ctypes.c_double
    return Engine(
        size=function("size", int64, address, double, int32),
        init=function("init", int32, address, address, double, int32),
        run=function("run", int64, address, address, address, address, address, int32),
        analyse_batch=function("analyse_batch", int64, address, address, address, int32),
        run_batch=function("run_batch", int64, address, address, address, address, address, int32),
        code_owner=linker,
    )


def _object_code() -> bytes:
    name = cache.entry_name("engine", llvmlite.__version__, *processor())
    object_code = cache.read(name)
    if object_code is None:
        object_code = machine_code(portable_code(), target_machine())
        if not cache.write(name, object_code):
            _log.warning(
                "The compiled denoiser could not be saved; set NUMBA_CACHE_DIR to a writable folder."
            )
    return object_code
