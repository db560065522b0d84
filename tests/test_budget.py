"""The budget's figures, verdicts and targets, and the command that prints them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from batches import run
from onnx_models import fixed_gain, saved
from signals import LATENCIES_MS, MODELS

from unet_fx import DenoiseStream
from unet_fx.budget import RT685, Budget, Measurement, Target, Workload, report
from unet_fx.budget.documents import as_json, as_text
from unet_fx.cli import app
from unet_fx.cli.messages import UsageError
from unet_fx.errors import ModelError, SettingError
from unet_fx.models.lookup import model_path

HARD_LIMIT = replace(RT685, sram_kb=0)


@pytest.fixture
def printed(capsys):
    def figures(*flags):
        app(["budget", "--json", *map(str, flags)], exit_on_error=False)
        return json.loads(capsys.readouterr().out)

    return figures


@pytest.mark.parametrize(
    ("model", "parameters", "macs"), [("munet", 44_192, 482_048), ("munet-large", 364_984, 1_481_216)]
)
def test_sizes_are_those_of_the_weights_that_ship(model, parameters, macs):
    budget = Budget(Workload(model=model))
    layers, steps = budget.workload.load_model().weights.values(), report.step_figures(budget)
    assert budget.parameters == parameters == sum(each.weights.size + each.bias.size for each in layers)
    assert budget.macs_per_frame == macs == sum(step["macs"] for step in steps)
    assert sum(step["parameters"] for step in steps) == parameters
    assert report.memory_parts(budget)["Weights"] == sum(each.weights.nbytes for each in layers)
    assert sum(report.memory_parts(budget).values()) == budget.total_bytes


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_halving_the_latency_doubles_the_mhz_and_the_slots(model, rate):
    first, *rest = Budget(Workload(model=model, sample_rate=rate)).by_latency
    for times, budget in zip((2, 4, 8), rest, strict=True):
        assert budget.mhz == pytest.approx(times * first.mhz)
        assert budget.workload.state_slots == times
        assert report.memory_parts(budget)["GRU slots"] == times * report.memory_parts(first)["GRU slots"]
        assert budget.workspace_bytes == first.workspace_bytes


@pytest.mark.parametrize(
    "rate", [8_000, 8_500, 11_025, 15_500, 22_050, 44_100, 48_000, 88_200, 176_400, 192_000]
)
def test_hops_are_the_engines(rate):
    for latency_ms in LATENCIES_MS:
        hop = Workload(sample_rate=rate, latency_ms=latency_ms).hop
        assert DenoiseStream(rate, latency_ms=latency_ms).latency_samples == 2 * hop - 1


def test_the_paper_calibrates_at_either_hop():
    assert Budget(Workload()).mhz == 70
    assert Budget(Workload(latency_ms=16), replace(RT685, paper_hop=128)).mhz == 70
    assert Budget(Workload(), replace(RT685, cycle_scale=1.5)).mhz == 105
    low, high = Budget(Workload()).mhz_range
    assert low < 70 < high == pytest.approx(2 * low)


def test_a_float_model_of_this_size_was_measured_within_the_range():
    """NXP's TinyVQE: 0.48 M MACs a frame in float32, 2.32 ms of each 16 at 600 MHz."""
    low, high = Budget(Workload(number_format="float32")).mhz_range
    assert low < 600 * 2.32 / 16 < high


def test_a_measurement_recalibrates_everything():
    measured = Workload(latency_ms=8)
    budget = Budget(measured, replace(RT685, paper_hop=128, measured=Measurement(600, measured)))
    assert budget.mhz_range == (600, 600)
    assert budget.fits
    assert budget.changed(latency_ms=32).mhz_range == pytest.approx((150 / 1.1, 150 * 1.1))
    assert budget.changed(model="munet-large").mhz == pytest.approx(
        Budget(replace(measured, model="munet-large")).mhz * 600 / 280
    )
    assert "your 600 MHz for munet at 8 ms" in report.basis(budget)


def test_channels_share_all_but_their_state_unless_linked():
    mono, three = Budget(Workload()), Budget(Workload(channels=3))
    assert (three.mhz, three.state_bytes) == (3 * mono.mhz, 3 * mono.state_bytes)
    assert (three.weights_bytes, three.workspace_bytes) == (mono.weights_bytes, mono.workspace_bytes)
    assert three.changed(link_channels=True).workspace_bytes == mono.workspace_bytes + 2 * 2 * 2064


def test_wider_numbers_take_more():
    int8, int16, floats = (Budget(Workload(number_format=name)) for name in ("int8", "int8x16", "float32"))
    assert int8.mhz == int16.mhz < floats.mhz
    assert int8.workspace_bytes < int16.workspace_bytes < floats.workspace_bytes
    assert floats.weights_bytes == 4 * 44_192 + 2 * 2048


def test_verdicts_turn_at_the_limits():
    total_kb = Budget(Workload()).total_bytes / 1024

    def headline(**target):
        return report.verdict(
            Budget(Workload(), replace(HARD_LIMIT, **{"memory_kb": total_kb} | target))
        ).headline

    assert headline() == "Fits: 88% of the clock and 0 B of memory are spare"
    assert headline(memory_kb=total_kb - 1, sram_kb=1).endswith("1.0 KB spill into SRAM")
    assert headline(memory_kb=total_kb - 0.001) == "Does not fit the memory"
    assert headline(clock_mhz=70).startswith("Probably fits: 0%")
    assert headline(clock_mhz=69.9) == "Does not fit the clock"
    assert headline(clock_mhz=70, reserved_percent=1) == "Does not fit the clock or the memory"


@pytest.mark.parametrize(
    ("workload", "target", "changes"),
    [
        ({"latency_ms": 4}, {"clock_mhz": 300, "memory_kb": 128}, {"latency_ms": 8}),
        ({"latency_ms": 4}, {"memory_kb": 72}, {"latency_ms": 16}),
        ({"model": "munet-large", "latency_ms": 8}, {"memory_kb": 128}, {"model": "munet"}),
        ({"number_format": "float32"}, {"memory_kb": 128}, {"number_format": "int8x16"}),
        ({"sample_rate": 48_000}, {"memory_kb": 70}, {"sample_rate": 16_000}),
        ({"channels": 64, "latency_ms": 4}, {"sram_kb": 4096}, {"latency_ms": 32, "channels": 8}),
        ({}, {}, {"sample_rate": 8_000}),
        ({"latency_ms": 4}, {"clock_mhz": 275, "memory_kb": 128}, {"latency_ms": 16}),
        ({"latency_ms": 4}, {"memory_kb": 32}, None),
    ],
)
def test_the_nearest_setting_that_fits(workload, target, changes):
    budget = Budget(Workload(**workload), replace(HARD_LIMIT, **target))
    assert not budget.fits
    assert budget.nearest_fit == changes
    advice = f"fits is {budget.changed(**changes).workload}" if changes else "No setting fits"
    assert advice in report.verdict(budget).advice
    assert advice in json.loads(as_json(budget))["verdict"]


def test_advice_says_when_the_nearest_setting_is_tight():
    advice = report.verdict(Budget(Workload(latency_ms=4), replace(RT685, clock_mhz=300))).advice
    assert advice.startswith("The nearest setting that probably fits is munet at 8 ms")


def test_a_limit_is_not_rounded_to_the_need():
    detail = report.verdict(Budget(Workload(), replace(RT685, clock_mhz=69.8))).detail
    assert detail.startswith("It needs about 70 MHz of 69.8, 0.2 too many.")


def test_latencies_show_the_deadline_and_what_spills():
    """70 MHz at 62.5 frames a second is 1.12 M cycles, which for two channels on 400 MHz take 5.6 ms."""
    budget = Budget(Workload(channels=2), replace(RT685, clock_mhz=800, memory_kb=150, reserved_percent=50))
    rows = {name: cells for name, *cells in report.latency_table(budget).rows}
    assert rows["Hop, ms"] == ["16.00", "8.00", "4.00", "2.00"]
    assert rows["Compute, ms"] == ["5.60"] * 4
    assert rows["Verdict"] == ["Fits", "Fits", "Does not fit", "Does not fit"]
    assert rows["Over own memory"] == ["none", "2.2 KB", "11.8 KB", "31.8 KB"]


def test_a_report_spells_out_its_target():
    target = replace(HARD_LIMIT, clock_mhz=49.152, reserved_percent=25)
    assert "HiFi 4: 49.152 MHz, 64.0 KB of its own, no SRAM, 25% reserved" in as_text(
        Budget(Workload(), target)
    )


def test_a_model_file_keeps_its_own_latency(tmp_path, printed):
    path = shutil.copy(model_path("munet", 4), tmp_path / "mine.npz")
    figures = printed("--model", path, "--clock-mhz", 300)
    assert (figures["latency_ms"], figures["parameters"]) == (4, 44_192)
    assert (figures["nearest_fit"]["model"], figures["nearest_fit"]["latency_ms"]) == ("munet", 8)


def test_an_onnx_model_is_refused_by_name(tmp_path):
    saved(fixed_gain(1), tmp_path / "mine.onnx")
    with pytest.raises(ModelError, match=r"mine\.onnx is an ONNX model"):
        Workload(model=tmp_path / "mine.onnx")


def test_the_command_prints_the_whole_budget():
    done = run("budget", "--model", "munet-large", "--latency-ms", "8")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == as_text(Budget(Workload(model="munet-large", latency_ms=8)))
    for words in (
        "Memory is computed",
        "Cycles are estimated",
        "hop of 256",
        "refine.1",
        "Workspace",
        "90 KB",
    ):
        assert words in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80


def test_json_has_the_figures(printed):
    figures = printed("--latency-ms", 16)
    assert (figures["parameters"], figures["macs_per_frame"]) == (44_192, 482_048)
    assert (figures["mmacs_per_second"], figures["mhz"]) == (60.256, 140)
    assert figures["total_bytes"] == sum(
        figures[f"{part}_bytes"] for part in ("weights", "state", "workspace")
    )
    assert [each["mhz"] for each in figures["latencies"]] == [70, 140, 280, 560]
    assert max(each["offset"] + each["size_bytes"] for each in figures["arena"]) <= figures["workspace_bytes"]


def test_flags_describe_the_target(printed):
    assert not printed("--memory-kb", 64)["fits"]
    assert printed("--memory-kb", 64, "--sram-kb", 8)["fits"]
    assert not printed("--latency-ms", 4, "--reserved-percent", 10)["fits"]
    assert printed("--paper-hop", 128)["mhz"] == 35
    assert printed("--measured-mhz", 50, "--latency-ms", 16)["latencies"][0]["mhz"] == 25


def test_a_flag_changes_only_what_it_names_in_a_file(tmp_path, printed):
    target = {"clock_mhz": 200, "memory_kb": 32, "sram_kb": 512, "measured": {"mhz": 50, "latency_ms": 32}}
    (path := tmp_path / "dsp.json").write_text(json.dumps(target))
    figures = printed("--target", path, "--memory-kb", 48)
    assert (figures["fits"], figures["target"]["sram_kb"], figures["mhz"]) == (True, 512, 50)
    assert printed("--target", path, "--paper-hop", 128)["mhz"] == 35
    with pytest.raises(UsageError, match="cannot go with --paper-hop"):
        printed("--paper-hop", 128, "--measured-mhz", 50)


@pytest.mark.parametrize(
    ("flag", "value", "cause"),
    [
        ("--latency-ms", 7.9, "--latency-ms must be one of"),
        ("--channels", 1.5, "1 to 64 channels"),
        ("--sample-rate", 16, "the sample rate must be"),
        ("--sample-rate", "inf", "the sample rate must be"),
        ("--number-format", "float", "did you mean float32"),
        ("--clock-mhz", "nan", "--clock-mhz must be a number"),
        ("--reserved-percent", 100, "--reserved-percent must be a number"),
        ("--paper-hop", 64, "--paper-hop must be 256 or 128"),
        ("--measured-mhz", 0, "--measured-mhz must be a number"),
    ],
)
def test_wrong_flags_are_named(printed, flag, value, cause):
    with pytest.raises(UsageError, match=cause):
        printed(flag, value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_target_is_a_file(tmp_path, printed, encoding):
    shutil.copy(model_path("munet", 8), tmp_path / "mine.npz")
    measured = {"mhz": 100, "model": "mine.npz", "latency_ms": 8}
    text = json.dumps({"clock_mhz": 200, "memory_kb": 96, "measured": measured}, indent=2)
    (path := tmp_path / "Hörgerät.JSON").write_text(text, encoding, newline="\r\n")
    figures = printed("--target", path, "--clock-mhz", 150)
    assert figures["mhz"] == 25
    assert [figures["target"][key] for key in ("name", "clock_mhz", "sram_kb")] == ["Hörgerät", 150, 0]


def test_the_target_in_a_report_opens_again(tmp_path):
    target = replace(RT685, clock_mhz=250, measured=Measurement(80, Workload(latency_ms=16)))
    (tmp_path / "dsp.json").write_text(json.dumps(json.loads(as_json(Budget(Workload(), target)))["target"]))
    assert Target.load(tmp_path / "dsp.json") == target


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        ("[" * 50_000, "not JSON"),
        (" " * 70_000, "larger than"),
        ("[]", "must be a JSON object"),
        ('{"clock_mhz": 1}', "needs memory_kb"),
        ('{"clock": 1}', "did you mean clock_mhz"),
        ('{"clock_mhz": "600", "memory_kb": 64}', "clock_mhz must be a number"),
        ('{"clock_mhz": 600, "memory_kb": 64, "name": 5}', "name must be text"),
        ('{"clock_mhz": 600, "memory_kb": 64, "measured": 50}', "measured must be a JSON object"),
        ('{"clock_mhz": 600, "memory_kb": 64, "measured": {"mhz": 5, "latency_ms": []}}', "latency_ms must"),
        (
            '{"clock_mhz": 600, "memory_kb": 64, "measured": {"mhz": 5, "latency_ms": 8, "model": "x"}}',
            "or a file",
        ),
        ('{"clock_mhz": 600, "memory_kb": 64, "measured": {"mhz": 5}}', "measured needs latency_ms"),
        ('{"clock_mhz": 200, "memory_kb": 64, "clock_mhz": 600}', "'clock_mhz' appears twice"),
        ('{"name": "Hörgerät", "clock_mhz": 600, "memory_kb": 64}', "save the file as UTF-8"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_target_names_the_file_and_the_cause(tmp_path, text, cause):
    (tmp_path / "dsp.json").write_text(text, "cp1252")
    with pytest.raises(SettingError, match=rf"dsp\.json: .*{cause}"):
        Target.load(tmp_path / "dsp.json")


@pytest.mark.parametrize("model", MODELS)
def test_the_manual_has_todays_figures(model):
    manual = (Path(__file__).parents[1] / "docs" / "budget.md").read_text(encoding="utf-8")
    for budget in Budget(Workload(model=model)).by_latency:
        sizes = budget.weights_bytes, budget.state_bytes, budget.workspace_bytes, budget.total_bytes
        cells = report.mhz_text(budget.mhz), report.range_text(budget), *map(report.size_text, sizes)
        assert " | ".join(cells) in manual


def test_a_name_cannot_act_on_the_terminal():
    assert "\\x1b[2J" in as_text(Budget(Workload(), replace(RT685, name="\x1b[2J")))
