"""Sample types, and conversion between their bytes and floats."""

import io
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

# (frames, channels), full scale 1.0. In memory, the channels are best kept apart, as the engine wants them.
Block = NDArray[np.floating[Any]]
Encoding = Literal["integer", "float", "mu-law", "A-law"]
WIDTHS_BYTES: dict[Encoding, tuple[int, ...]] = {
    "integer": (1, 2, 3, 4),
    "float": (4, 8),
    "mu-law": (1,),
    "A-law": (1,),
}

_FLOAT32_EXACT_BITS = 24


@dataclass(frozen=True)
class SampleType:
    """How one sample is stored: `bits` significant bits at the top of `width_bytes` little-endian bytes."""

    encoding: Encoding
    bits: int
    width_bytes: int

    @classmethod
    def integer(cls, bits: int) -> "SampleType":
        return cls("integer", bits, (bits + 7) // 8)

    @property
    def linear_bits(self) -> int:
        """The bits that evenly spaced levels need to hold these samples."""
        return 16 if self.encoding in ("mu-law", "A-law") else self.bits

    def __str__(self) -> str:
        return f"{self.bits}-bit {self.encoding}"


def decode(data: bytes, sample_type: SampleType, channels: int) -> Block:
    """The whole frames in `data`, which is laid out as in a WAV file."""
    width = sample_type.width_bytes
    if sample_type.encoding == "float":
        return np.frombuffer(data, f"<f{width}").reshape(-1, channels)
    if sample_type.encoding != "integer":
        words = _companded_levels(sample_type.encoding)[np.frombuffer(data, np.uint8)]
    elif width == 1:
        words = (np.frombuffer(data, np.uint8) ^ 0x80).view(np.int8)
    elif width == 3:
        # Overlapping 32-bit words, each a sample above one stray byte: much faster than moving bytes.
        words = np.ndarray(len(data) // 3, "<i4", b"\0" + data, strides=3) & -0x100
    else:
        words = np.frombuffer(data, f"<i{width}")
    return from_words(words.reshape(-1, channels))


def encode(block: Block, sample_type: SampleType) -> tuple[bytes, int]:
    """`block` laid out as in a WAV file, and how many samples were clipped."""
    width = sample_type.width_bytes
    if sample_type.encoding == "float":
        return interleaved(block, f"<f{width}").tobytes(), 0
    if sample_type == SampleType.integer(16):  # The commonest type need not pass through 32-bit words.
        steps, clipped = _to_steps(block, 16)
        return interleaved(steps, "<i2").tobytes(), clipped
    words, clipped = to_words(block, sample_type.linear_bits)
    if sample_type.encoding != "integer":
        return _companded_codes(sample_type.encoding)[(words >> 16) + 0x8000].tobytes(), clipped
    if width == 1:
        words ^= -0x8000_0000  # 8-bit WAV is unsigned.
    return top_bytes(words, width), clipped


def interleaved(block: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """A copy with each frame's samples side by side. Several times faster than NumPy's own transposing."""
    result = np.empty(block.shape, dtype)
    for channel, samples in enumerate(block.T):
        result[:, channel] = samples
    return result


def from_words(words: NDArray[np.integer[Any]]) -> Block:
    """Integers that span their type's range, as floats."""
    block = words.astype(np.float32, order="F")
    block *= 2.0 ** (1 - 8 * words.itemsize)
    return block


def to_words(block: Block, bits: int) -> tuple[NDArray[np.int32], int]:
    """`block` rounded to `bits`, at the top of interleaved 32-bit words, and how many were clipped."""
    steps, clipped = _to_steps(block, bits)
    words = interleaved(steps, np.int32)
    words <<= 32 - bits
    return words, clipped


def _to_steps(block: Block, bits: int) -> tuple[Block, int]:
    full_scale = 2.0 ** (bits - 1)
    precision = np.float32 if bits <= _FLOAT32_EXACT_BITS else np.float64
    steps = np.multiply(block, full_scale, dtype=precision)
    np.rint(steps, out=steps)
    if steps.min(initial=0) >= -full_scale and steps.max(initial=0) < full_scale:
        return steps, 0
    if bits > _FLOAT32_EXACT_BITS:
        # The largest 32-bit integers became 1.0 in float32, which is rounding and no overload.
        steps[steps == full_scale] -= 1
    limited = steps.clip(-full_scale, full_scale - 1)
    return limited, int(np.count_nonzero(limited != steps))


def top_bytes(words: NDArray[np.int32], width_bytes: int) -> bytes:
    """The `width_bytes` most significant bytes of each word, little-endian."""
    if width_bytes != 3:
        return (words >> (32 - 8 * width_bytes)).astype(f"<i{width_bytes}").tobytes()
    packed = np.empty(words.size, [("low", "u1"), ("high", "<i2")])
    packed["low"] = words.ravel() >> 8
    packed["high"] = words.ravel() >> 16
    return packed.tobytes()


@cache
def _companded_levels(encoding: Encoding) -> NDArray[np.int16]:
    """The level of each of the 256 codes."""
    import soundfile

    subtype = "ULAW" if encoding == "mu-law" else "ALAW"
    every_code = io.BytesIO(bytes(range(256)))
    levels, _ = soundfile.read(
        every_code, dtype="int16", format="RAW", subtype=subtype, samplerate=8000, channels=1
    )
    return np.asarray(levels)


@cache
def _companded_codes(encoding: Encoding) -> NDArray[np.uint8]:
    """The nearest code to each 16-bit level, from the lowest up."""
    levels = _companded_levels(encoding).astype(np.int32)
    # Backwards, so that mu-law's silence is 0xFF and not its negative zero.
    rising, places = np.unique(levels[::-1], return_index=True)
    nearest = np.searchsorted((rising[:-1] + rising[1:]) / 2, np.arange(-0x8000, 0x8000))
    return (255 - places[nearest]).astype(np.uint8)
