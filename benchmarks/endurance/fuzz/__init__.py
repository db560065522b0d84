"""Coverage-guided fuzzing. Each module of `PARSERS` has `seeds`, `mutate` and `check`."""

from collections.abc import Iterator
from contextlib import contextmanager

from unet_fx.errors import UnetFxError

PARSERS = ("wav", "media", "preset", "int8_model", "onnx_model", "deepfilternet")
MAX_MESSAGE_LENGTH = 2000


@contextmanager
def refusable() -> Iterator[None]:
    """Lets an input be refused, in one short line."""
    try:
        yield
    except UnetFxError as error:
        if "\n" in str(error) or len(str(error)) > MAX_MESSAGE_LENGTH:
            raise AssertionError("the message is not one short line") from error
