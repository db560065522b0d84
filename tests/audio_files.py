"""Audio files for tests, built and taken apart without the code under test."""

import resource
import struct
from contextlib import contextmanager

import numpy as np
import soundfile

RATE = 16_000
GUID_TAIL = bytes.fromhex("000000001000800000aa00389b71")


def noise(frames=5_003, channels=1, peak=0.3, seed=0):
    return np.random.default_rng(seed).uniform(-peak, peak, (frames, channels))


def write_noise(path, frames=5_003, channels=1, rate=RATE, **layout):
    soundfile.write(path, noise(frames, channels), rate, **layout)
    return path


def read(path, dtype="float64"):
    return soundfile.read(path, dtype=dtype, always_2d=True)[0]


@contextmanager
def room_on_disk(room_bytes):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def pcm16(frames=5_003, channels=1):
    return (noise(frames, channels) * 32_767).astype("<i2").tobytes()


def chunk(name, content, size=None):
    return (
        name + struct.pack("<I", len(content) if size is None else size) + content + bytes(len(content) % 2)
    )


def fmt(channels=1, bits=16, tag=1, rate=RATE, extension=b""):
    frame_bytes = channels * bits // 8
    fields = struct.pack("<HHIIHH", tag, channels, rate, rate * frame_bytes, frame_bytes, bits)
    return chunk(b"fmt ", fields + extension)


def extensible_fmt(channels, bits, valid_bits, mask, tag=1):
    return fmt(channels, bits, 0xFFFE, extension=struct.pack("<HHIH", 22, valid_bits, mask, tag) + GUID_TAIL)


def riff(*chunks, size=None):
    body = b"WAVE" + b"".join(chunks)
    return b"RIFF" + struct.pack("<I", len(body) if size is None else size) + body


def chunks_of(path):
    """The (name, content) pairs of a RIFF file, whose sizes must all be right."""
    whole = path.read_bytes()
    assert struct.unpack_from("<4sI", whole) == (b"RIFF", len(whole) - 8)
    found, offset = [], 12
    while offset < len(whole):
        name, size = struct.unpack_from("<4sI", whole, offset)
        found.append((name, whole[offset + 8 : offset + 8 + size]))
        offset += 8 + size + size % 2
    assert offset == len(whole)
    return found


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())
