"""What a batch of short clips costs beyond the engine, and how it grows with jobs and with files."""

import os
import shutil
import tempfile
import time
import timeit
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import soundfile

import unet_fx
from benchmarks import targets
from benchmarks.audio import RATE_HZ, Material
from benchmarks.commands import measure
from benchmarks.report import print_table

CLIP_S = 3
CLIPS = 5_000
TINY_CLIP_S = 0.1  # So that 50,000 fit on any disk, and the batch's own cost stands out.
TINY_CLIP_COUNTS = (5_000, 50_000)
DISTINCT_CLIPS = 20
MAX_ROUNDS = 3

# Read on import, before the run pins itself to one.
ALL_CORES = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None


@contextmanager
def on_all_cores() -> Iterator[None]:
    if ALL_CORES is None:
        yield
        return
    pinned = os.sched_getaffinity(0)
    os.sched_setaffinity(0, ALL_CORES)
    try:
        yield
    finally:
        os.sched_setaffinity(0, pinned)


@contextmanager
def clip_folder(material: Material, clip_s: float, count: int) -> Iterator[Path]:
    clips = np.array_split(replace(material, duration_s=clip_s * DISTINCT_CLIPS).at(), DISTINCT_CLIPS)
    with tempfile.TemporaryDirectory() as parent, on_all_cores():
        folder = Path(parent, "clips")
        folder.mkdir()
        for number in range(count):
            soundfile.write(folder / f"{number:05}.wav", clips[number % DISTINCT_CLIPS], RATE_HZ, "PCM_16")
        yield folder


def run_batch(folder: Path, *flags: str, resume: bool = False) -> tuple[float, float]:
    """Wall seconds, and the peak bytes of the largest process."""
    output = folder.with_name("clean")
    if not resume:
        shutil.rmtree(output, ignore_errors=True)
    return measure(["denoise", str(folder), "-o", str(output), *flags])


def engine_ms_per_clip(material: Material) -> float:
    """From a long array, so that making a stream for each clip counts against the batch."""
    audio = material.at()
    times_s = timeit.repeat(
        lambda: unet_fx.denoise(audio, RATE_HZ), timer=time.process_time, number=1, repeat=9
    )
    return 1000 * float(np.median(times_s)) * CLIP_S / material.duration_s


def print_batch(material: Material, rounds: int) -> None:
    from distributed import LocalCluster

    with clip_folder(material, CLIP_S, CLIPS) as folder:
        timings = [
            (engine_ms_per_clip(material), *(run_batch(folder, "--jobs", jobs)[0] for jobs in "12"))
            for _ in range(min(rounds, MAX_ROUNDS))
        ]
        with (
            mock.patch.dict(os.environ),  # Dask sets its workers' variables in this process.
            LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
        ):
            dask_s, _ = run_batch(folder, "--dask", cluster.scheduler_address)
    engine_ms, one_job_s, two_jobs_s = np.array(timings).T
    beyond_ms = 1000 * one_job_s / CLIPS - engine_ms
    targets.at_most("A batch's ms for a clip beyond the engine", float(np.median(beyond_ms)), 2)
    targets.at_least(
        "A batch's speed with two jobs against one", float(np.median(one_job_s / two_jobs_s)), 1.7
    )
    walls_s = {
        "The engine alone": engine_ms * CLIPS / 1000,
        "One job": one_job_s,
        "Two jobs": two_jobs_s,
        "Two Dask workers on this machine": dask_s,
    }
    rows = ([name, f"{np.median(wall_s):.1f}"] for name, wall_s in walls_s.items())
    print_table(f"{CLIPS:,} WAV clips of {CLIP_S} s, by the whole command", ["", "Wall time, s"], rows)


def print_growth(material: Material, _rounds: int) -> None:
    rows = []
    for count in TINY_CLIP_COUNTS:
        with clip_folder(material, TINY_CLIP_S, count) as folder:
            for name, resume in (("first run", False), ("all done already", True)):
                wall_s, peak_bytes = run_batch(folder, "--jobs", "2", resume=resume)
                figures = (f"{wall_s:.1f}", f"{1000 * wall_s / count:.2f}", f"{peak_bytes / 2**20:.0f}")
                rows.append([f"{count:,}, {name}", *figures])
    headers = ["Clips", "Wall time, s", "ms a clip", "Peak memory, MiB"]
    print_table(f"One folder of {TINY_CLIP_S} s clips, two jobs", headers, rows)
