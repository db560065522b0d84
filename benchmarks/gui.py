"""Time the application on long recordings, through a real sound server. With no display, use xvfb-run."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import av

import unet_fx
from benchmarks.audio import Material
from benchmarks.commands import new_install, stereo_minute, write_repeated
from benchmarks.report import print_hardware, print_table
from tests.sound_server import running_sound_server

SUFFIXES = (".wav", ".flac", ".mp3", ".m4a", ".opus", ".ogg", ".webm")
USUAL_SUFFIXES = (".wav", ".mp3")  # Each format takes a minute or two.
STARTS = 3
COLUMNS = {
    "sound_s": ("Open to sound, s (2)", ".2f"),
    "seek_s": ("Seek, s", ".2f"),
    "slider_ms": ("Slider to sound, worst of 10, ms (100)", ".0f"),
    "picture_s": ("First minute drawn, s", ".1f"),
    "whole_s": ("All drawn, s", ".0f"),
    "save_s": ("Saved, s", ".0f"),
    "stall_ms": ("Longest stall, ms (100)", ".0f"),
    "dropouts": ("Dropouts", "d"),
    "peak_mb": ("Peak memory, MB (600)", ".0f"),
}


def long_recording(folder: Path, suffix: str, minutes: int) -> Path:
    """A lossy one repeats one minute's packets, since encoding hours would take longer than the rest."""
    path, minute = folder / f"long{suffix}", stereo_minute(Material(60))
    if suffix in (".wav", ".flac"):
        return write_repeated(path, minute, minutes)
    plain = write_repeated(folder / "minute.wav", minute, 1)
    encoded = unet_fx.denoise_file(plain, folder / f"encoded{suffix}", nal_db=0).destination
    with av.open(encoded) as source, av.open(path, "w") as output:
        stream = output.add_stream_from_template(source.streams.audio[0], opaque=True)
        packets = [(bytes(each), each.duration, each.time_base) for each in source.demux() if each.size][:-1]
        now = 0
        for _ in range(minutes):
            for content, duration, time_base in packets:
                packet = av.Packet(content)
                packet.stream, packet.time_base, packet.duration = stream, Fraction(time_base), duration
                packet.pts = packet.dts = now
                now += duration
                output.mux(packet)
    return path


def session(kind: str, *arguments: object, **environment: str) -> dict[str, float]:
    """In a new process, with a new user's settings."""
    with tempfile.TemporaryDirectory() as home:
        command = [sys.executable, "-m", "benchmarks.gui_session", kind, time.time(), *arguments]
        variables = os.environ | {"XDG_CONFIG_HOME": home, "XDG_STATE_HOME": home} | environment
        done = subprocess.run(list(map(str, command)), env=variables, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def print_starts() -> None:
    with new_install() as variables:
        first = session("example", **variables)
    later = [session("example") for _ in range(STARTS)]
    usual = {name: statistics.median(each[name] for each in later) for name in first}
    formats = {"window_s": ".2f", "picture_s": ".1f"}
    formats |= dict.fromkeys(("stall_ms", "views_stall_ms", "theme_stall_ms"), ".0f")
    rows = [
        [title, *(format(figures[name], spec) for name, spec in formats.items())]
        for title, figures in (("First after an install", first), (f"Later, median of {STARTS}", usual))
    ]
    headers = ["Start", "Window, s (1.5)", "Example drawn, s", "Longest stall, ms (100)"]
    headers += ["While each view first opens, ms (100)", "While the theme changes, ms (100)"]
    print_table("Starting (targets in brackets)", headers, rows)


def print_long_recordings(suffixes: list[str], minutes: int) -> None:
    rows = []
    for suffix in suffixes:
        with tempfile.TemporaryDirectory() as folder:
            figures = session("long", long_recording(Path(folder), suffix, minutes))
        rows.append([f"`{suffix}`", *(format(figures[name], spec) for name, (_, spec) in COLUMNS.items())])
    title = f"{minutes} minutes of 48 kHz stereo: opened, played, adjusted, drawn and saved"
    print_table(title, ["Format", *(header for header, _ in COLUMNS.values())], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run gui", description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=("starts", "long"), default=("starts", "long"))
    parser.add_argument("--formats", nargs="+", choices=SUFFIXES, default=USUAL_SUFFIXES)
    parser.add_argument("--minutes", type=int, default=120, help="at least 6 (default: %(default)s)")
    arguments = parser.parse_args()
    if arguments.minutes < 6:
        parser.error("--minutes must be at least 6")
    print_hardware()
    with running_sound_server():
        if "starts" in arguments.sections:
            print_starts()
        if "long" in arguments.sections:
            print_long_recordings(arguments.formats, arguments.minutes)


if __name__ == "__main__":
    main()
