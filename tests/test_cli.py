"""The real command, in a process of its own."""

import io
import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from audio_files import RATE, names_in, read, write_noise
from batches import (
    COMMAND,
    enter_empty_folder,
    recordings_in,
    run,
    start,
    wait_for_partial,
    write_hours,
    write_tree,
)

import unet_fx
from unet_fx.settings import SPECS


@pytest.fixture(autouse=True)
def folder(tmp_path_factory, monkeypatch):
    folder = enter_empty_folder(tmp_path_factory, monkeypatch)
    write_noise("a.wav")
    return folder


def only_line(done, status):
    assert done.returncode == status
    [line] = done.stderr.splitlines()
    return line


def imported_by(*arguments):
    done = run(*arguments, command=(sys.executable, "-X", "importtime", "-m", "unet_fx"))
    assert done.returncode == 0
    return {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}


def test_the_output_goes_beside_the_input_and_success_is_silent_off_a_terminal():
    done = run("denoise", "a.wav")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert read("a.denoised.wav").std() < 0.5 * read("a.wav").std()


def test_every_flag_reaches_the_stream():
    write_noise("b.wav", channels=2, subtype="FLOAT")
    flags = (
        "--model munet-large --latency-ms 8 --nal-db -12 --nal-mode speech --power-law 0.5 --link-channels"
    )
    assert run("denoise", "b.wav", "-o", "out.wav", *flags.split()).returncode == 0
    settings = {"model": "munet-large", "latency_ms": 8, "nal_db": 12, "nal_mode": "speech", "power_law": 0.5}
    expected = unet_fx.denoise(read("b.wav", "float32"), RATE, axis=0, link_channels=True, **settings)
    np.testing.assert_array_equal(read("out.wav", "float32"), expected)


def test_version():
    assert run("--version").stdout == f"unet-fx {version('unet-fx')}\n"


def test_the_help_offers_every_setting(monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    text = run("denoise", "--help").stdout
    for name, spec in SPECS.items():
        assert f"--{name.replace('_', '-')}" in text
        assert spec.help in text
    assert "0.2 to 1; default: 0.3" in text


def test_only_what_is_needed_is_imported():
    assert not imported_by("denoise", "--help") & {"numpy", "numba", "soundfile", "mutagen"}
    denoising = imported_by("denoise", "a.wav")
    assert "numpy" in denoising
    assert not denoising & {"pedalboard", "PyQt6", "onnxruntime", "torch", "rich", "av", "distributed"}
    assert "soundfile" not in denoising


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("denoise", "INPUT"),
        ("denois a.wav", "denois"),
        ("denoise a.wav --nal-bd 3", "--nal-bd"),
        ("denoise a.wav --nal-db 101", "--nal-db must be a number from 0 to 100"),
        ("denoise a.wav --nal-db loud", "--nal-db"),
        ("denoise a.wav --latency-ms 7.9", "--latency-ms must be one of"),
        ("denoise a.wav --nal-mode gate", "--nal-mode must be one of"),
        ("denoise a.wav a.wav --model nowhere.npz", "nowhere.npz"),
        ("denoise a.wav b.wav -o out.wav", "need a folder"),
        ("denoise a.wav -o", "-o"),
        ("denoise . -o a.wav", "need a folder"),
        ("denoise . -o .", "is the input folder"),
        ("denoise . -o -", "stands for one file"),
        ("denoise - a.wav", "stands for one file"),
        ("denoise - -o out/", "name a file"),
        ("denoise a.wav --jobs 0", "jobs must be"),
        ("denoise a.wav --jobs 1.5", "jobs must be"),
        ("denoise a.wav --jobs 2 --dask tcp://127.0.0.1:1", "does not go with"),
        ("denoise a.wav --keep 5", "START-END"),
        ("denoise a.wav --preset podcats", "podcats"),
        ("denoise a.wav --report a.wav", ".csv or .json"),
    ],
)
def test_wrong_usage_is_one_line(folder, arguments, cause):
    assert cause in only_line(run(*arguments.split()), 2)
    assert names_in(folder) == ["a.wav"]


def test_bad_inputs_get_a_line_each_and_do_not_stop_the_rest():
    Path("text.wav").write_text("This is no recording.")
    write_noise("b.flac")
    done = run("denoise", "missing.wav", "a.wav", "text.wav", "b.flac", "-o", "talks.clean")
    assert done.returncode == 1
    missing, text, summary = done.stderr.splitlines()
    assert missing == "unet-fx: missing.wav: cannot be read: No such file or directory"
    assert text.startswith("unet-fx: text.wav: unknown format")
    assert re.fullmatch(r"unet-fx: 2 denoised \(0.6 s of audio in .*\), 2 failed", summary)
    assert recordings_in("talks.clean") == ["a.wav", "b.flac"]


def test_a_second_run_says_what_it_skipped():
    write_tree("talks/a.wav", "talks/sub/b.wav")
    assert "2 denoised" in only_line(run("denoise", "talks", "--jobs", "1", "--report", "r.csv"), 0)
    again = run("denoise", "talks", "--jobs", "1", "--report", "r.csv")
    assert only_line(again, 0) == "unet-fx: 0 denoised, 2 skipped (already done)"
    assert Path("r.csv").read_text().count("skipped") == 2


def test_overwrite():
    Path("a.denoised.wav").write_text("old")
    assert "--overwrite" in only_line(run("denoise", "a.wav"), 1)
    assert run("denoise", "a.wav", "--overwrite").returncode == 0
    assert read("a.denoised.wav").shape == read("a.wav").shape


def test_one_file_that_is_done_is_skipped_and_leaves_no_record_beside_it(folder):
    run("denoise", "a.wav")
    assert "a.denoised.wav is already done" in only_line(run("denoise", "a.wav"), 0)
    assert "other settings" in only_line(run("denoise", "a.wav", "--nal-db", "6"), 1)
    assert run("denoise", "a.wav", "--overwrite").stderr == ""
    assert names_in(folder) == ["a.denoised.wav", "a.wav"]


def test_one_file_needs_no_home_to_write_to(monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("a.wav").absolute()))
    done = run("denoise", "a.wav")
    assert (done.returncode, done.stderr) == (0, "")


def test_each_kept_stretch_is_left_alone():
    write_noise("long.wav", 5 * RATE)
    assert run("denoise", "--keep", "0-1", "--keep", "0:04-0:05", "long.wav").returncode == 0
    noisy, output = (read(name).reshape(10, -1) for name in ("long.wav", "long.denoised.wav"))
    np.testing.assert_array_equal(output[[0, 9]], noisy[[0, 9]])
    assert output[5].std() < 0.5 * noisy[5].std()


def test_a_flag_overrides_the_preset():
    chain = [{"effect": "Denoiser", "nal_db": 40}, {"effect": "Invert"}]
    Path("p.json").write_text(json.dumps({"format": 1, "name": "Upside down", "chain": chain}))
    write_tree("talks/a.wav", "talks/b.wav")
    assert run("denoise", "talks", "--preset", "p.json", "--nal-db", "0").returncode == 0
    np.testing.assert_array_equal(read("talks.denoised/b.wav"), -read("talks/b.wav"))


@pytest.mark.parametrize("arguments", ["-", "- -o -", "a.wav -o -"])
def test_a_pipe_carries_what_a_file_would(folder, arguments):
    noisy = Path("a.wav").read_bytes()
    done = subprocess.run([COMMAND, "denoise", *arguments.split()], input=noisy, capture_output=True)
    assert (done.returncode, done.stderr, names_in(folder)) == (0, b"", ["a.wav"])
    run("denoise", "a.wav")
    np.testing.assert_array_equal(read(io.BytesIO(done.stdout)), read("a.denoised.wav"))


def test_a_note_is_printed_once_and_is_no_failure():
    os.truncate("a.wav", 3_000)
    assert only_line(run("denoise", "a.wav"), 0).startswith("unet-fx: a.wav: note: the file is cut short")


def test_a_file_name_cannot_break_the_line_or_drive_the_terminal():
    line = only_line(run("denoise", os.fsdecode(b"[red]\x1b[2J\n\xff\xc3\xb1.wav")), 1)
    assert line.startswith(r"unet-fx: [red]\x1b[2J\n\udcffñ.wav: ")


def on_a_terminal(*arguments):
    """All that the command shows there."""
    ours, theirs = pty.openpty()
    shown, environment = b"", os.environ | {"TERM": "xterm", "COLUMNS": "60"}
    with subprocess.Popen(
        [COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        with suppress(OSError):  # How Linux says that the other end has closed.
            while text := os.read(ours, 4_096):
                shown += text
    os.close(ours)
    assert process.returncode == 0
    return shown


def test_a_terminal_shows_a_bar_with_the_name_as_text():
    name = "[bold]:cat:\x1b[5m.wav"
    Path("a.wav").rename(name)
    shown = on_a_terminal("denoise", name)
    assert rb"[bold]:cat:\x1b[5m.wav" in shown
    assert b"100%" in shown
    assert rb"wrote [bold]:cat:\x1b[5m.denoised.wav" in shown


def test_a_narrow_terminal_is_told_in_one_line_that_a_file_is_done():
    run("denoise", "a.wav")
    line = b"unet-fx: a.wav: skipped: a.denoised.wav is already done; --overwrite redoes it\r\n"
    assert line in on_a_terminal("denoise", "a.wav")


def in_shell(line, **streams):
    """With Python's usual buffering, which holds a failure back until the exit."""
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    streams = {"stderr": subprocess.PIPE} | streams
    return subprocess.run(["sh", "-c", f'"$0" {line}', COMMAND], text=True, env=environment, **streams)


@pytest.fixture
def broken_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("presets show podcast", ""),
        ("denoise a.wav -o -", "unet-fx: a.wav: cannot write to standard output: Broken pipe\n"),
    ],
)
def test_a_reader_that_has_gone_is_no_traceback(broken_pipe, line, message):
    done = in_shell(line, stdout=broken_pipe)
    assert (done.returncode, done.stderr) == (1, message)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("presets list 1<a.wav", "standard output: Bad file descriptor"),
        ("denoise a.wav -o - >&-", "a.wav: cannot write to standard output: it is closed"),
        ("denoise - <&-", "-: cannot be read: it is closed"),
        ("denoise a.wav -o - >>a.wav", "a.wav: standard output is the input itself"),
        ("denoise - <a.wav 1<>a.wav", "-: standard output is the input itself"),
    ],
)
def test_a_standard_stream_that_cannot_serve_is_one_line(line, message):
    before = Path("a.wav").read_bytes()
    assert only_line(in_shell(line), 1) == f"unet-fx: {message}"
    assert Path("a.wav").read_bytes() == before


@pytest.mark.parametrize("redirection", ["", "2>&-"])
def test_a_batch_goes_on_when_nobody_hears_its_messages(broken_pipe, redirection):
    done = in_shell(
        f"denoise missing.wav a.wav -o out {redirection}", stdout=subprocess.PIPE, stderr=broken_pipe
    )
    assert (done.returncode, done.stdout, recordings_in("out")) == (1, "", ["a.wav"])


def test_a_working_folder_that_is_gone_is_one_line(folder):
    Path("gone").mkdir()
    done = run("denoise", "a.wav", cwd="gone", preexec_fn=(folder / "gone").rmdir)
    assert only_line(done, 1) == "unet-fx: the working folder no longer exists"


@pytest.mark.parametrize("output", ["out.wav", "out.flac"])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_nothing_behind(folder, stop, output):
    write_hours("a.wav")
    with start("denoise", "a.wav", "-o", output) as process:
        wait_for_partial(folder)
        process.send_signal(stop)
        assert process.stderr.read() == ""
    assert process.returncode == 128 + stop
    assert names_in(folder) == ["a.wav"]
