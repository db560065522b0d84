"""Which files a batch takes, where their outputs go, and what it counts as done."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from audio_files import RATE, noise, read, write_noise
from batches import enter_empty_folder, recordings_in, run, write_tree

from unet_fx import SettingError, denoise_file, denoise_files
from unet_fx.files import cores
from unet_fx.files.batch import plan, scan
from unet_fx.models.lookup import model_path

AWKWARD = Path(__file__).parents[2] / "shared" / "awkward"


@pytest.fixture(autouse=True)
def folder(tmp_path_factory, monkeypatch):
    folder = enter_empty_folder(tmp_path_factory, monkeypatch)
    write_tree("in/a.wav", "in/sub/b.flac")
    return folder


def outcomes(*arguments, **options):
    """Each input's cause, or "done". No processes are started, which keeps these tests quick."""
    results = list(denoise_files(*arguments, isolate=False, **options))
    assert len({result.source for result in results}) == len(results)
    return {str(result.source): result.cause or result.status for result in results}


def test_workers_mirror_a_tree_with_what_denoise_file_gives():
    write_tree("in/sub/deep/ZOOM año.WAV", "in/.git/hidden.wav", "in/._a.wav", seed=2)
    Path("in/notes.txt").write_text("No recording.")
    results = sorted(denoise_files(["in/"], "out", jobs=2, nal_db=12), key=lambda result: result.source)
    assert recordings_in("out") == ["a.wav", "sub/b.flac", "sub/deep/ZOOM año.WAV"]
    assert [result.status for result in results] == ["done"] * 3
    for result in results:
        alone = denoise_file(result.source, "alone/", nal_db=12)
        assert result.destination.read_bytes() == alone.destination.read_bytes()
        assert (result.duration_s, result.level_change_db) == (alone.duration_s, alone.level_change_db)


def test_a_script_needs_no_main_guard_and_its_folder_is_not_imported_from():
    Path("scripts").mkdir()
    Path("scripts/clean.py").write_text(
        "import unet_fx\n"
        "print('start')\n"
        "for result in unet_fx.denoise_files(['in/'], 'out/', jobs=2): print(result.status)\n"
    )
    Path("numpy.py").write_text("raise SystemExit(9)")
    done = run("scripts/clean.py", command=[sys.executable])
    assert (done.stdout.split(), done.stderr) == (["start", "done", "done"], "")


@pytest.mark.parametrize(
    ("inputs", "destination", "expected"),
    [
        ("in", None, ["in.denoised/a.wav", "in.denoised/sub/b.flac"]),
        ("in/sub/..", None, ["in.denoised/a.wav", "in.denoised/sub/b.flac"]),
        ("in/sub", "v1.2", ["v1.2/b.flac"]),
        ("in/sub", "in", ["in/b.flac"]),
        (["in/sub", "in/a.wav"], "out", ["out/a.wav", "out/sub/b.flac"]),
        (["in/a.wav", "in/../in/a.wav"], None, ["in/a.denoised.wav"]),
        (["in/a.wav"], "x.flac", ["x.flac"]),
    ],
)
def test_where_outputs_go(inputs, destination, expected):
    assert set(outcomes(inputs, destination).values()) == {"done"}
    assert sorted({*recordings_in(".")} - {"in/a.wav", "in/sub/b.flac"}) == expected


def test_what_is_no_recording_fails_without_being_waited_for():
    os.mkfifo("in/pipe.wav")
    Path("in/broken.wav").symlink_to("nowhere")
    Path("in/self.wav").symlink_to("self.wav")
    Path("empty").mkdir()
    causes = outcomes(["in", "empty"], "out")
    assert "is a pipe" in causes["in/pipe.wav"]
    assert "cannot be read" in causes["in/broken.wav"]
    assert "cannot be read" in causes["in/self.wav"]
    assert (causes["empty"], causes["in/a.wav"]) == ("holds no audio files", "done")


def test_sound_of_an_unsupported_format_is_reported_and_other_files_are_not():
    Path("only").mkdir()
    for name in ("in/x.aac", "in/sub/y.AAC", "in/z.wma", "in/._z.wma", "in/cover.jpg", "only/w.wma"):
        Path(name).write_bytes(b"sound")
    done = run("denoise", "in", "-o", "out")
    assert done.returncode == 0
    assert done.stderr.endswith("), 2 skipped (.aac is not supported), 1 skipped (.wma is not supported)\n")
    assert outcomes("only", "out") == {
        "only/w.wma": ".wma is not supported",
        "only": "holds no audio files of a supported format",
    }


@pytest.mark.filterwarnings("ignore::unet_fx.UnetFxWarning")
def test_no_file_depends_on_the_one_before_it():
    """A graph serves one file after another."""
    Path("mixed").mkdir()
    damaged = np.r_[noise().ravel(), np.nan]
    files = [(noise(), RATE), (9 * noise(), RATE), (damaged, RATE), (noise(), RATE), (noise(), 22_050)]
    for number, (audio, rate) in enumerate([*files, (np.c_[noise(), noise(seed=1)], 22_050)]):
        soundfile.write(f"mixed/{number}.wav", audio, rate, "FLOAT")
    options = {"preset": "podcast", "keep": [(0.05, 0.1)]}
    for result in denoise_files("mixed", "out", isolate=False, **options):
        alone = denoise_file(result.source, "alone/", **options)
        assert result.destination.read_bytes() == alone.destination.read_bytes()
        assert result.notes == alone.notes


def test_links_are_followed_once_and_never_upwards():
    write_tree("elsewhere/c.wav", "private.wav")
    for link, target in {"sub/loop": "..", "up": "..", "alias": "sub", "more": "../elsewhere"}.items():
        Path("in", link).symlink_to(target)
    causes = outcomes("in", "out")
    assert recordings_in("out") == ["a.wav", "more/c.wav", "sub/b.flac"]
    assert {name for name, cause in causes.items() if "link" in cause} == {"in/sub/loop", "in/up", "in/alias"}


def test_the_limits_of_depth_and_size(monkeypatch):
    deepest = "in/" + "d/" * scan.MAX_LEVELS
    write_tree(f"{deepest}c.wav", f"{deepest}d/c.wav")
    causes = outcomes("in", "out")
    assert (causes[f"{deepest}c.wav"], causes[f"{deepest}d"]) == ("done", "is more than 100 folders deep")
    monkeypatch.setattr(plan, "MAX_FILES", 2)
    with pytest.raises(SettingError, match="at most 2 files"):
        outcomes("in", "other")
    assert not Path("other").exists()


@pytest.mark.parametrize("exists", [False, True])
def test_two_inputs_never_share_an_output(exists):
    write_noise("a.wav", 100)
    if exists:
        write_tree("out/a.wav")
    causes = outcomes(["in/a.wav", "a.wav"], "out", overwrite=True)
    assert causes == {"in/a.wav": "done", "a.wav": "out/a.wav is already the output of in/a.wav"}
    assert read("out/a.wav").shape == read("in/a.wav").shape


def test_two_outputs_do_not_meet_through_a_linked_folder():
    write_tree("in/sub/a.wav", seed=5)
    Path("out").mkdir()
    Path("out/sub").symlink_to(".")
    assert "already the output of" in outcomes("in", "out", overwrite=True)["in/sub/a.wav"]


@pytest.mark.parametrize(
    ("inputs", "destination", "victim"),
    [(["in/a.wav", "in/a.denoised.wav"], None, "in/a.denoised.wav"), ("in", "in/sub", "in/sub/a.wav")],
)
def test_an_input_is_never_replaced_by_the_output_of_another(inputs, destination, victim):
    before = write_noise(Path(victim), 100).read_bytes()
    assert "would replace an input" in outcomes(inputs, destination, overwrite=True)["in/a.wav"]
    assert Path(victim).read_bytes() == before


def test_an_output_folder_inside_the_input_is_not_taken_as_input():
    outcomes("in", "in/clean")
    assert outcomes("in", "in/clean") == {"in/a.wav": "already done", "in/sub/b.flac": "already done"}
    assert outcomes("in", "out")["in/clean/a.wav"] == "an earlier output"
    assert recordings_in("out") == ["a.wav", "sub/b.flac"]


def test_outputs_beside_their_inputs_are_not_taken_as_inputs():
    outcomes("in/a.wav", "in/tidy.wav", nal_db=0)  # The same bytes as its input.
    denoise_file("in/sub/b.flac")
    assert outcomes(["in/a.wav", "in/tidy.wav"], "x") == {
        "in/a.wav": "done",
        "in/tidy.wav": "an earlier output",
    }
    outcomes("in", "out")
    assert recordings_in("out") == ["a.wav", "sub/b.flac"]


def test_an_output_that_a_wildcard_finds_needs_no_ledger():
    denoise_file("in/a.wav")
    assert outcomes(["in/a.denoised.wav", "in/a.wav"], "out") == {
        "in/a.denoised.wav": "an earlier output",
        "in/a.wav": "done",
    }


def test_an_output_folder_that_several_inputs_share_is_not_taken_as_input():
    write_tree("more.wav", "in/clean/theirs.wav")
    assert outcomes(["in", "more.wav"], "in/clean")["in/clean/theirs.wav"] == "inside the output folder"
    assert recordings_in("in/clean") == ["in/a.wav", "in/sub/b.flac", "more.wav", "theirs.wav"]


def test_outputs_given_alone_are_denoised_again():
    outcomes("in", "once")
    assert outcomes("once", "twice") == {"once/a.wav": "done", "once/sub/b.flac": "done"}


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_second_run_does_only_what_is_left(overwrite):
    os.truncate("in/a.wav", 3_000)
    [first, _] = denoise_files("in", "out", isolate=False)
    Path("out/sub/b.flac").unlink()
    written_ns = Path("out/a.wav").stat().st_mtime_ns
    [skipped, redone] = denoise_files("in", "out", isolate=False, overwrite=overwrite)
    assert (skipped.status, redone.status) == ("skipped", "done")
    assert Path("out/a.wav").stat().st_mtime_ns == written_ns
    assert (skipped.duration_s, skipped.notes) == (first.duration_s, first.notes)
    assert "cut short" in skipped.notes[0]


def test_a_copy_of_both_trees_is_still_done():
    outcomes("in", "out")
    for name in ("in", "out"):
        shutil.copytree(name, f"moved/{name}", copy_function=shutil.copy)
    assert set(outcomes("moved/in", "moved/out").values()) == {"already done"}


@pytest.mark.parametrize("change", [{"nal_db": 6}, {"model": "munet-large"}, {"keep": ["0-0.1"]}])
def test_other_settings_are_not_done(change):
    outcomes("in", "out")
    assert "exists" in outcomes("in", "out", **change)["in/a.wav"]
    assert outcomes("in", "out", overwrite=True, **change)["in/a.wav"] == "done"
    assert "exists" in outcomes("in", "out")["in/a.wav"]


def test_other_weights_under_the_same_name_are_not_done():
    shutil.copy(model_path("munet", 32), "mine.npz")
    outcomes("in", "out", model="mine.npz")
    assert outcomes("in", "out", model="mine.npz")["in/a.wav"] == "already done"
    shutil.copy(model_path("munet-large", 32), "mine.npz")
    assert "exists" in outcomes("in", "out", model="mine.npz")["in/a.wav"]


@pytest.mark.parametrize(
    ("frames", "changed", "keeps_time"),
    [(5_000, "in", True), (5_000, "out", True), (2_200_000, "in", True), (2_200_000, "out", False)],
)
def test_one_changed_byte_is_not_done(frames, changed, keeps_time):
    write_noise("in/a.wav", frames)
    outcomes("in", "out")
    assert outcomes("in", "out")["in/a.wav"] == "already done"
    path = Path(changed, "a.wav")
    before, content = path.stat(), bytearray(path.read_bytes())
    content[-2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns + (not keeps_time) * 10**9))
    assert "exists" in outcomes("in", "out")["in/a.wav"]


def test_a_torn_ledger_costs_no_other_line():
    Path("out").mkdir()
    Path("out/.unet-fx-ledger").write_bytes(b"\xff\n" + b"0" * 32 + b" " + b"1" * 32 + b' {"duration_s": 0.')
    outcomes("in/sub", "out")
    assert outcomes("in/sub", "out") == {"in/sub/b.flac": "already done"}


def test_a_link_in_the_ledgers_place_is_not_written_through():
    Path("out").mkdir()
    Path("out/.unet-fx-ledger").symlink_to("../in/a.wav")
    before = Path("in/a.wav").read_bytes()
    assert outcomes("in", "out")["in/a.wav"] == "done"
    assert Path("in/a.wav").read_bytes() == before


def test_progress_rises_to_the_end():
    calls = []
    list(denoise_files("in", "out", jobs=1, progress=calls.append))
    fractions = [call.fraction for call in calls if call.files_total]
    assert fractions == sorted(fractions)
    assert (calls[0].files_total, calls[0].fraction) == (None, None)
    assert (calls[-1].files_done, calls[-1].files_total, calls[-1].fraction) == (2, 2, 1)


@pytest.mark.parametrize("isolate", [True, False])
def test_changing_folder_between_results_moves_nothing(folder, isolate):
    write_tree(*(f"in/{number}.wav" for number in range(8)))
    for result in denoise_files("in", "out", jobs=1, isolate=isolate):
        assert result.status == "done"
        os.chdir(folder / "in")
    assert len(recordings_in(folder / "out")) == 10


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "1600000 100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
        ({}, 8),
    ],
)
def test_a_container_s_quota_limits_the_cores(folder, monkeypatch, files, expected):
    Path("cpu").mkdir()
    for name, text in files.items():
        Path(name).write_text(text)
    monkeypatch.setattr(cores, "_CONTROL_GROUP", folder)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    assert cores.usable_cores() == expected


@pytest.mark.skipif(not AWKWARD.is_dir(), reason="the collection of awkward files is not here")
def test_a_folder_of_awkward_files():
    results = {result.source.name: result for result in denoise_files(AWKWARD, "out", jobs=2)}
    refused = {name for name, result in results.items() if result.status != "done"}
    assert refused == {"zero_length.wav", "zero_bytes.wav", "video_no_audio.mp4"}
    listed = {line.split("\t")[0] for line in (AWKWARD / "expected.tsv").read_text().splitlines()[1:]}
    assert recordings_in("out") == sorted(listed - refused - {"._ZOOM0001.WAV"})
    assert [*outcomes(AWKWARD, "out").values()].count("already done") == len(results) - len(refused)
