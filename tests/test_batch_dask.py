"""A batch on a real Dask scheduler and two workers, all on loopback."""

import json
import platform
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from batches import (
    COMMAND,
    DIE,
    enter_empty_folder,
    hooked,
    recordings_in,
    run,
    start,
    wait_for,
    wait_for_partial,
    write_hours,
    write_tree,
)

from unet_fx import UnetFxError, denoise_file, denoise_files

DASK = COMMAND.with_name("dask")
NAMES = [f"{number:02}.wav" for number in range(12)]

needs_dask = pytest.mark.skipif(not DASK.exists(), reason="the dask extra is not installed")


@pytest.fixture(autouse=True)
def _folder(tmp_path_factory, monkeypatch):
    enter_empty_folder(tmp_path_factory, monkeypatch)
    write_tree(*(f"in/{name}" for name in NAMES))


@contextmanager
def dask(*arguments):
    """In a folder of its own, as on another machine."""
    command = ["env", "-C", "elsewhere", DASK]
    options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with start(*arguments, *options, command=command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def cluster(workers):
    """The scheduler's address and process."""
    Path("elsewhere").mkdir()
    details = Path("elsewhere/scheduler.json")
    with ExitStack() as stack:
        scheduler = stack.enter_context(dask("scheduler", "--port", "0", "--scheduler-file", details.name))
        wait_for(lambda: details.exists() and details.read_text().endswith("\n}"))
        address = json.loads(details.read_text())["address"]
        for _ in range(workers):
            stack.enter_context(dask("worker", address, "--nthreads=1", "--no-nanny", "--local-directory=."))
        yield address, scheduler


@needs_dask
def test_a_worker_killed_midway_and_a_file_that_crashes():
    """The first Dask worker to reach 05.wav is killed, with that output written but not yet named."""
    mark = repr(str(Path("killed").absolute()))
    kill_once = f"os.path.exists({mark}) or (open({mark}, 'w').close(), os.killpg(0, signal.SIGKILL))"
    accidents = f"'05.wav' in str(arguments) and ({kill_once}); '08.wav' in str(arguments) and {DIE}"
    with hooked("os.link", ".wav", accidents), cluster(workers=2) as (address, _):
        done = run("denoise", "in", "-o", "out", "--dask", address, "--nal-db", "12")
    assert Path("killed").exists()
    assert done.returncode == 1
    assert "unet-fx: in/08.wav: the process that was denoising it died" in done.stderr
    assert done.stderr.endswith(", 1 failed\n")
    assert recordings_in("out") == [name for name in NAMES if name != "08.wav"]
    assert (
        Path("out/05.wav").read_bytes() == denoise_file("in/05.wav", "x/", nal_db=12).destination.read_bytes()
    )
    statuses = [result.status for result in denoise_files("in", "out", isolate=False, nal_db=12)]
    assert statuses == ["skipped"] * 11 + ["done"]


@needs_dask
def test_ctrl_c_stops_the_cluster_s_work_and_a_lost_scheduler_is_one_line():
    write_hours("long.wav")
    with cluster(workers=1) as (address, scheduler):
        with start("denoise", "long.wav", "-o", "out/", "--dask", address) as process:
            wait_for_partial("out")
            process.send_signal(signal.SIGINT)
            assert process.wait() == 130
        assert recordings_in("out") == []
        with start("denoise", "long.wav", "-o", "out/", "--dask", address) as process:
            wait_for_partial("out")
            scheduler.kill()
            assert process.stderr.read().startswith("unet-fx: lost the Dask scheduler")
        assert process.returncode == 1


@needs_dask
def test_an_address_with_no_scheduler_is_one_line(monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "0.2s")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        done = run("denoise", "in", "--dask", f"tcp://127.0.0.1:{ours.getsockname()[1]}")
    [line] = done.stderr.splitlines()
    assert (done.returncode, "cannot reach a Dask scheduler" in line) == (2, True)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc hands freed arrays back")
def test_a_worker_reuses_freed_memory_under_dask_s_environment(monkeypatch):
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")
    script = """
import resource, unet_fx.files.heap
unet_fx.files.heap.keep_freed_memory()
for _ in range(2):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    len(b"x" * 1_000_000)
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 10  # Of 245 pages.


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(UnetFxError, match=r"pip install 'unet-fx\[dask\]'"):
        next(denoise_files("in", dask="tcp://127.0.0.1:1"))
