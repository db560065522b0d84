"""For a worker process, which makes and frees the same large arrays for every file."""

_BLOCK_BYTES = 30 << 20  # glibc heeds none over 32 MiB.


def keep_freed_memory() -> None:
    """Or glibc hands each array back to the system, and faulting it in again takes a fifth of the time.

    Once it has freed a large block, it keeps up to twice as much: see M_MMAP_THRESHOLD in mallopt(3).
    """
    bytes(_BLOCK_BYTES)
