"""Turning the system's and the libraries' failures into one clear line."""

from collections.abc import Iterator
from contextlib import contextmanager

import mutagen

from unet_fx.errors import FileError, one_line


@contextmanager
def os_errors_as(failure: str) -> Iterator[None]:
    try:
        yield
    except (OSError, mutagen.MutagenError) as error:
        # mutagen wraps the system's errors in its own.
        cause = error.args[0] if error.args and isinstance(error.args[0], OSError) else error
        raise FileError(f"{failure}: {getattr(cause, 'strerror', None) or cause}") from error


@contextmanager
def mutagen_errors() -> Iterator[None]:
    """Goes round a call of mutagen, which meets some damage with whatever error Python raises."""
    try:
        yield
    except (OSError, mutagen.MutagenError):
        raise
    except Exception as error:
        raise mutagen.MutagenError(f"its tags are damaged: {one_line(error)}") from error
