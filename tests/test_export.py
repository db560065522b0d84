"""The exported files, used as an embedded engineer would: by a C compiler, and by ONNX Runtime."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from batches import run
from signals import LATENCIES_MS, MODELS, RATE
from test_engine import frames, random_model

from unet_fx import DenoiseStream
from unet_fx.budget import Budget, Workload
from unet_fx.budget.arena import aligned
from unet_fx.budget.export import FILE_NAMES, export
from unet_fx.budget.export.onnx_model import onnx_model
from unet_fx.budget.export.vectors import make_vectors
from unet_fx.cli import app
from unet_fx.engine.layout import PADDED_BINS
from unet_fx.errors import FileError, ModelError, SettingError
from unet_fx.models.lookup import model_path
from unet_fx.models.storage import save_model
from unet_fx.network import LAYER_NAMES, NETWORKS, Network

PORT = Path(__file__).with_name("export_port.c")
STRICT = "-Wall", "-Wextra", "-Werror", "-pedantic"
needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


def extreme_model(folder, network, weights, gain):
    save_model(
        random_model(network, lambda rng, shape: rng.choice(weights, shape), gain), folder / "extreme.npz"
    )
    return folder / "extreme.npz"


def output_of(folder, source, *flags):
    subprocess.run(
        ["cc", "-std=c99", *STRICT, *flags, "-I.", source, "-o", "program", "-lm"], cwd=folder, check=True
    )
    done = subprocess.run([folder / "program"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    return [float(word) for word in done.stdout.split()]


def assert_onnx_equals_engine(workload, audio):
    contents = onnx_model(workload.load_model(), workload)
    onnx.checker.check_model(contents, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(contents, options, providers=["CPUExecutionProvider"])
    slots = int(session.get_modelmeta().custom_metadata_map["state_slots"])
    states, masks = np.zeros((slots, *session.get_inputs()[2].shape), np.int16), set()
    stream = DenoiseStream(RATE, model=workload.model, latency_ms=workload.latency_ms)
    for number, engine in enumerate(frames(stream, audio[2 * RATE :][: 40 * workload.hop])):
        tensors, state = engine["tensors"], states[number % slots]
        inputs = {
            "features": tensors["features"][:257].astype(np.uint8),
            "phase": tensors["phase"].reshape(2, PADDED_BINS)[:, :256].copy(),
            "state": state,
        }
        mask, correction, state[...] = session.run(["mask", "correction", "next_state"], inputs)
        np.testing.assert_array_equal(mask, tensors["mask"])
        np.testing.assert_array_equal(correction.ravel(), tensors["correction"])
        masks.add(mask.tobytes())
    assert len(masks) > 1


@pytest.mark.parametrize("latency_ms", LATENCIES_MS)
@pytest.mark.parametrize("model", MODELS)
def test_onnx_runtime_gives_the_engines_bits(noisy, model, latency_ms):
    assert_onnx_equals_engine(Workload(model=model, latency_ms=latency_ms), noisy)


@pytest.mark.parametrize(("weights", "gain"), [(range(-128, 128), 8), ([-128, 127], 200)])
def test_onnx_runtime_is_exact_where_products_would_saturate(tmp_path, noisy, weights, gain):
    path = extreme_model(tmp_path, Network(48, 40, 192, 80), weights, gain)
    assert_onnx_equals_engine(Workload(model=path), noisy)


@needs_cc
@pytest.mark.parametrize(
    ("model", "latency_ms", "rate"), [("munet", 32, RATE), ("munet", 4, RATE), ("munet-large", 16, 44_100)]
)
def test_a_port_from_the_header_meets_the_vectors(tmp_path, model, latency_ms, rate):
    workload = Workload(model=model, latency_ms=latency_ms, sample_rate=rate)
    export(workload, tmp_path)
    exact_tensors, channel_bytes, agreement_db = output_of(tmp_path, PORT)
    assert exact_tensors == 8 * 18
    assert channel_bytes == Budget(workload).state_bytes
    assert agreement_db > 40


@needs_cc
@pytest.mark.parametrize("latency_ms", [32, 16])
def test_the_port_follows_the_engine_through_silence_a_bang_and_a_pause(tmp_path, noisy, clean, latency_ms):
    workload = Workload(latency_ms=latency_ms)
    export(workload, tmp_path)
    output_of(tmp_path, PORT, "-O2")
    speech, bang = noisy[2 * RATE :][:8192], np.random.default_rng(0).normal(0, 1, 512)
    faint, fan = speech / 300, (noisy - clean)[: 300 * 256] / 300
    first_word = noisy[RATE // 3 :][: len(speech)] / 300
    parts = faint, bang, faint, np.zeros(2048), faint, speech, np.zeros(200 * 256), faint, fan, first_word
    audio = np.concatenate(parts).astype(np.float32)
    done = subprocess.run([tmp_path / "program", "-"], input=audio.tobytes(), capture_output=True, check=True)
    early = workload.hop - 1
    expected = DenoiseStream(RATE, latency_ms=latency_ms).process(np.pad(audio, (0, early)))[early:]
    errors = np.frombuffer(done.stdout, np.float32) - expected
    for part, end in zip(parts, np.cumsum([len(part) for part in parts]), strict=True):
        if len(part) == len(speech):
            span = slice(end - len(part) + 1024, end)
            assert np.linalg.norm(errors[span]) < 0.03 * np.linalg.norm(expected[span])


@needs_cc
def test_every_step_fits_32_bits_in_c(tmp_path):
    export(Workload(model=extreme_model(tmp_path, NETWORKS["munet"], [-128, 127], 200)), tmp_path)
    assert output_of(tmp_path, PORT, "-ftrapv")[0] == 8 * 18


@needs_cc
def test_the_header_stands_alone_and_holds_the_budgeted_bytes(tmp_path):
    path = shutil.copy(model_path("munet", 8), tmp_path / "odd *\n#error ??' é\\.npz")
    workload = Workload(model=path, latency_ms=8)
    export(workload, tmp_path)
    for header in ("munet.h", "munet_vectors.h"):
        subprocess.run(["cc", *STRICT, "-c", "-x", "c", header, "-o", "alone.o"], cwd=tmp_path, check=True)
    arrays = re.findall(
        r"^MUNET_CONSTANT \w+ (\w+)\[.*MUNET_ALIGNED", (tmp_path / "munet.h").read_text(), re.M
    )
    prints = "".join(f'printf("%d ", (int)sizeof {name});' for name in arrays)
    (tmp_path / "sizes.c").write_text(
        f'#include <stdio.h>\n#include "munet.h"\nint main(void) {{ {prints} }}\n'
    )
    assert (
        sum(aligned(int(size)) for size in output_of(tmp_path, "sizes.c")) == Budget(workload).weights_bytes
    )


@pytest.mark.parametrize("rate", [8_000, RATE, 48_000])
@pytest.mark.parametrize("latency_ms", LATENCIES_MS)
def test_vectors_are_what_the_engine_computes(latency_ms, rate):
    workload = Workload(latency_ms=latency_ms, sample_rate=rate)
    vectors = make_vectors(workload.load_model(), workload)
    assert set(LAYER_NAMES) < set(vectors)
    slots, masks = workload.state_slots, []
    for engine in frames(DenoiseStream(rate, latency_ms=latency_ms), vectors["audio_in"]):
        masks.append(engine["tensors"]["mask"].copy())
    np.testing.assert_array_equal(vectors["mask"], masks[slots - 1 :: slots])
    late = DenoiseStream(rate, latency_ms=latency_ms).process(
        np.pad(vectors["audio_in"], (0, workload.hop - 1))
    )
    np.testing.assert_array_equal(vectors["audio_out"], late[workload.hop - 1 :])


def test_the_command_overwrites_nothing_unasked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := Path("munet-8ms")).mkdir()
    (folder / "munet.onnx").write_text("mine")
    done = run("export", "--latency-ms", "8")
    assert done.returncode == 1
    assert re.fullmatch(r"unet-fx: .*munet\.onnx exists; --overwrite.*\n", done.stderr)
    assert [path.read_text() for path in folder.iterdir()] == ["mine"]

    done = run("export", "--latency-ms", "8", "--overwrite")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [str(folder / name) for name in FILE_NAMES]
    with np.load(folder / "munet_vectors.npz") as vectors:
        assert vectors["refine.1"].shape == (8, 64, 32)


def test_another_rate_has_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app(["export", "--sample-rate", "24000"], exit_on_error=False)
    assert "#define MUNET_SAMPLE_RATE 24000\n" in Path("munet-32ms-24kHz/munet.h").read_text()


def test_refusals_leave_nothing_behind(tmp_path):
    mine = shutil.copy(model_path("munet", 8), tmp_path / "munet_vectors.npz")
    with pytest.raises(ModelError, match="trained for a latency of 8 ms"):
        export(Workload(model=mine), tmp_path / "out")
    with pytest.raises(SettingError, match="only int8"):
        export(Workload(number_format="float32"), tmp_path / "out")
    with pytest.raises(FileError, match="the input itself"):
        export(Workload(model=mine, latency_ms=8), tmp_path, overwrite=True)
    with pytest.raises(FileError, match="not a folder"):
        export(Workload(), mine)
    assert list(tmp_path.iterdir()) == [mine]
