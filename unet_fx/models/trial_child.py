"""The far side of `trial`: reads a model, loads it, runs it, and writes a verdict."""

import ctypes
import faulthandler
import signal
import sys
from importlib import import_module

from unet_fx.errors import ModelError, one_line
from unet_fx.models.trial import MAX_WALL_SECONDS, PASSED, REFUSED
from unet_fx.text import printable

# In each call, from the fewest to the most that a stream gives. ONNX Runtime picks its kernels by size.
FRAME_COUNTS = (1, 2, 3, 4, 5, 8, 17, 32, 63, 64, 1)
MAX_VERDICT_BYTES = 2000  # The parent reads it only at the end, so it must fit in any pipe.
PR_SET_PDEATHSIG = 1


def try_out(kind: str, contents: bytes) -> None:
    import_module(kind).load_model(contents).exercise(FRAME_COUNTS)


def verdict_on(kind: str, contents: bytes) -> str:
    try:
        try_out(kind, contents)
    except Exception as error:
        cause = "" if isinstance(error, ModelError) else f"it cannot be loaded: {type(error).__name__}: "
        return REFUSED + cause + printable(one_line(error))
    return PASSED


def leave_nothing_behind() -> None:
    """A library that hangs never returns to Python, so none of this may need it to."""
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform == "linux":
        import resource

        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


if __name__ == "__main__":
    leave_nothing_behind()
    faulthandler.dump_traceback_later(MAX_WALL_SECONDS + 1, exit=True)  # Where a dead parent cannot end it.
    verdict = verdict_on(sys.argv[1], sys.stdin.buffer.read(int(sys.argv[2])))
    print(flush=True)  # Ends whatever a library has printed.
    sys.stdout.buffer.write(verdict.encode()[:MAX_VERDICT_BYTES])
