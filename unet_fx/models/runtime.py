"""ONNX Runtime as every model uses it: one thread, no other files, bounded memory, one-line errors."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import onnxruntime

from unet_fx.errors import ModelError, one_line
from unet_fx.models.graphs import checked_node_count, parse_onnx
from unet_fx.text import printable

FATAL_ONLY = 4
MAX_CAUSE_LENGTH = 300
MAX_WORKING_BYTES = 1 << 30  # For all the calls under way in a process.
MAX_FOLDED_BYTES = 256 << 20  # For the constants that are computed once, when a model loads.
MAX_STATE_BYTES = 16 << 20  # For each channel. GTCRN's takes 72 KB.
NOT_FINITE = "the model gave values that are NaN, infinite or absurdly large"
NOT_LOADED = "not an ONNX model that can be loaded"
OUT_OF_MEMORY = re.compile(r"Available memory of \d+ is smaller than requested")


def open_session(contents: bytes) -> Any:
    """An `InferenceSession`, which any number of threads may run at once."""
    with runtime_errors(NOT_LOADED):
        nodes = checked_node_count(parse_onnx(contents))
    _limit_working_memory()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = FATAL_ONLY
    options.add_session_config_entry("session.load_model_format", "ONNX")
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.add_session_config_entry(
        "optimization.constant_folding_max_output_size_in_bytes", str(MAX_FOLDED_BYTES // (nodes + 1))
    )
    with runtime_errors(NOT_LOADED):
        return onnxruntime.InferenceSession(
            contents, options, ["CPUExecutionProvider"], enable_fallback=False
        )


def check_state_size(shapes: Iterable[Iterable[int]], copies: int = 1) -> None:
    if 4 * sum(map(math.prod, shapes)) > (most_bytes := MAX_STATE_BYTES // copies):
        raise ModelError(f"its state is larger than the {most_bytes >> 20} MB that it may be")


@contextmanager
def runtime_errors(what: str) -> Iterator[None]:
    try:
        yield
    except ModelError:
        raise
    except Exception as error:  # ONNX Runtime's errors have no base of their own.
        cause = re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : ", "", one_line(error))
        if OUT_OF_MEMORY.search(cause):
            cause = f"it needs more than the {MAX_WORKING_BYTES >> 20} MB of memory that models may use"
        raise ModelError(f"{what}: {printable(cause[:MAX_CAUSE_LENGTH])}") from error


@cache
def _limit_working_memory() -> None:
    """Only sessions that ask for the environment's allocator use it."""
    place = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(place, onnxruntime.OrtArenaCfg({"max_mem": MAX_WORKING_BYTES}))
