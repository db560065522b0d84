"""Keeps compiled code, keyed on all its sources.

Numba's own cache misses edits to a kernel that another file calls, and importing Numba takes longer
than denoising ten minutes of speech.
"""

import hashlib
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

ENGINE_FOLDER = Path(__file__).parent
PREBUILT_FOLDER = ENGINE_FOLDER / "prebuilt"  # The package's build fills it.
DIGEST_BYTES = hashlib.sha256().digest_size


def entry_name(kind: str, *details: str) -> str:
    key = hashlib.sha256(repr(details).encode() + _sources_digest())
    return f"{kind}-{key.hexdigest()[:32]}.bin"


def read(name: str) -> bytes | None:
    for folder in (*_writable_folders(), PREBUILT_FOLDER):
        with suppress(OSError):
            contents = (folder / name).read_bytes()
            digest, code = contents[:DIGEST_BYTES], contents[DIGEST_BYTES:]
            if digest == hashlib.sha256(code).digest():
                return code
    return None


def write(name: str, code: bytes) -> bool:
    """Returns whether any folder took it."""
    for folder in _writable_folders():
        with suppress(OSError):
            write_in(folder, name, code)
            return True
    return False


def write_in(folder: Path, name: str, code: bytes) -> None:
    """The digest marks a whole file, so a write that is cut short or still under way is never run."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(hashlib.sha256(code).digest() + code)


@cache
def _sources_digest() -> bytes:
    sources = [
        *ENGINE_FOLDER.glob("*.py"),
        *(ENGINE_FOLDER.parent / n for n in ("network.py", "settings.py")),
    ]
    sources.sort(
        key=lambda path: path.name
    )  # Paths sort differently on Windows, and a wheel is built anywhere.
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


def _writable_folders() -> list[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "unet-fx")]
    return [ENGINE_FOLDER / "__pycache__", platformdirs.user_cache_path("unet-fx", appauthor=False)]
