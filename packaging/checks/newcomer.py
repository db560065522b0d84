"""Runs programs as on a newcomer's computer: an empty home, no compiler on the path, no checkout."""

import os
import subprocess
from pathlib import Path

TIMEOUT_S = 300
_KEPT_VARIABLES = "DISPLAY", "XAUTHORITY", "SYSTEMROOT"
_HOME_VARIABLES = "HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "PATH"


def bare_environment(home: Path) -> dict[str, str]:
    kept = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    return kept | dict.fromkeys(_HOME_VARIABLES, str(home))


def run(home: Path, *command: str | Path, status: int = 0) -> str:
    """Returns all that it printed."""
    done = subprocess.run(
        command,
        cwd=home,
        env=bare_environment(home),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        timeout=TIMEOUT_S,
    )
    assert done.returncode == status, f"{command} ended with {done.returncode}:\n{done.stdout}"
    return done.stdout


def check_command(home: Path, program: Path, package: Path) -> None:
    """Leaves `noisy.flac` and `noisy.denoised.flac` in `home`. `package` is the installed `unet_fx`."""
    example = (package / "examples" / "noisy.flac").read_bytes()
    (home / "clips").mkdir()
    for name in "noisy.flac", "clips/a.flac", "clips/b.flac":
        (home / name).write_bytes(example)
    assert "Compiling" not in run(home, program, "denoise", "noisy.flac"), "the package lacks its bitcode"
    denoised = (home / "noisy.denoised.flac").read_bytes()
    assert denoised != example
    run(home, program, "denoise", "clips", "--jobs", "2")
    assert [path.read_bytes() for path in (home / "clips.denoised").glob("*.flac")] == [denoised] * 2
    run(home, program, "denoise", "noisy.flac", "-o", "podcast.mp3", "--preset", "podcast")
    for model in (package / "models" / "weights").glob("*.onnx"):
        run(home, program, "denoise", "noisy.flac", "-o", f"{model.stem}.wav", "--model", model.stem)
    # Given by its path, a model is first tried in a process of its own.
    run(home, program, "denoise", "noisy.flac", "-o", "tried.wav", "--model", model)
    run(home, program, "budget")
    run(home, program, "export")
    needing_extras = {
        "train": ["train", "-o", "mine.npz", "--speech", "clips", "--noise", "clips"],
        "metrics": ["compare", "clips", "munet"],
        "dask": ["denoise", "clips", "-o", "far", "--dask", "inproc://absent"],
    }
    for extra, arguments in needing_extras.items():
        said = run(home, program, *arguments, status=2)
        assert f"unet-fx[{extra}]" in said, said
