"""A kind of model whose library fails as ONNX Runtime can, whichever faults its next version mends."""

import ctypes
import itertools


def load_model(contents):
    if contents.endswith(b"crash"):
        ctypes.memset(0, 0, 1)
    sum(itertools.repeat(0))  # It keeps the interpreter's lock, and heeds no signal.
