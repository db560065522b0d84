"""One parser under atheris: python -m benchmarks.endurance.fuzz PARSER FOLDER [LIBFUZZER_ARGUMENT...]

Given files as arguments, it runs just those, and shows the traceback of the first that fails.
"""

import hashlib
import random
import resource
import sys
import traceback
import warnings
from importlib import import_module
from pathlib import Path

import atheris

import unet_fx
from benchmarks.endurance.fuzz import refusable

PACKAGE = Path(unet_fx.__file__).parent
MAX_INPUT_BYTES = 1 << 18
FRESH_SHARE = 0.3  # Of changes, made to a seed. Most of a corpus is refused at once, and leads no deeper.
# libFuzzer looks at the memory in use only once a second. This keeps the machine safe in between.
MAX_ADDRESS_SPACE_BYTES = 8 << 30


def check_one(parser, contents: bytes) -> None:
    """An input may be taken, or refused in one short line. Anything else, even a warning, is a fault."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", unet_fx.UnetFxWarning)
        with refusable():
            parser.check(contents)


def keep_fault(folder: Path, contents: bytes, error: Exception) -> None:
    """Keep one input for each place that fails, so that the search can go on."""
    frames = traceback.extract_tb(error.__traceback__)
    last = ([frame for frame in frames if Path(frame.filename).is_relative_to(PACKAGE)] or frames)[-1]
    path = folder / f"{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}"
    if not path.exists():
        path.write_bytes(contents)


def main() -> None:
    name, folder, *arguments = sys.argv[1:]
    corpus, faults = Path(folder, "corpus"), Path(folder, "faults")
    replays = any(not argument.startswith("-") for argument in arguments)
    resource.setrlimit(resource.RLIMIT_AS, (MAX_ADDRESS_SPACE_BYTES,) * 2)
    # Numba cannot compile instrumented code.
    kernels = [f"unet_fx.engine.{path.stem}" for path in (PACKAGE / "engine").glob("*.py")]
    # The block stays open, since the product imports much only when it needs it.
    with atheris.instrument_imports(include=["unet_fx"], exclude=kernels):
        parser = import_module(f"{__package__}.{name}")
        for each in (corpus, faults):
            each.mkdir(parents=True, exist_ok=True)
        seeds = list(parser.seeds())
        for seed in seeds:
            parser.check(seed)  # A seed must be taken, or the search would stay at the door.
            (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)

        def run(contents: bytes) -> None:
            try:
                check_one(parser, contents)
            except Exception as error:
                if replays:
                    raise
                keep_fault(faults, contents, error)

        def mutate(contents: bytes, max_bytes: int, seed: int) -> bytes:
            chance = random.Random(seed)
            start = chance.choice(seeds) if chance.random() < FRESH_SHARE else contents
            return parser.mutate(start, chance)[:max_bytes]

        options = [f"-max_len={MAX_INPUT_BYTES}", f"-artifact_prefix={faults}/", "-print_final_stats=1"]
        atheris.Setup(
            [sys.argv[0], *options, *arguments, *[str(corpus)] * (not replays)], run, custom_mutator=mutate
        )
        atheris.Fuzz()


main()
