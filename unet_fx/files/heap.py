"""For a worker process, which makes and frees the same large arrays for every file."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # See mallopt(3).
_LARGEST_KEPT_BYTES = 32 << 20  # The most that glibc takes.


def keep_freed_memory() -> None:
    """Or glibc hands each array back to the system, and faulting it in again takes a fifth of the time.

    Dask's workers pass on a MALLOC_TRIM_THRESHOLD_ that stops glibc from raising these limits by itself.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_KEPT_BYTES)
