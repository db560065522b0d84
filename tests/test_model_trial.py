"""The process that tries a model before the user's own does."""

import base64
import json
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import numpy as np
import onnx
import onnxruntime
import psutil
import pytest
from onnx_models import fixed_gain, saved, stateless
from signals import RATE, noise
from test_deepfilternet_archives import changed, packed, random_files

from unet_fx import ModelError, Preset, PresetError, denoise
from unet_fx.models import lookup, trial
from unet_fx.models.lookup import model_info
from unet_fx.settings import EmbeddedModel

TURN = "turn (float[1, 257, f, 2] x, float each) => (float[1, 257, f, 2] y) { y = Neg(x) }"
ENDLESS = stateless(
    f"many = Expand(one, ages) gain = Scan(spectrum, many) <num_scan_inputs = 1, body = {TURN}>",
    "int64[1] ages = {20000000}",
)


@pytest.fixture(autouse=True)
def records(tmp_path, monkeypatch):
    """A new user's cache folder."""
    monkeypatch.setattr(trial.platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    forget()
    yield tmp_path / "cache"
    assert not trials_of(psutil.Process())


@pytest.fixture
def started(monkeypatch):
    kinds, start = [], trial._start
    monkeypatch.setattr(trial, "_start", lambda kind, size: kinds.append(kind) or start(kind, size))
    return kinds


def forget():
    """As a new process would."""
    lookup._load.cache_clear()
    trial._loading_digest.cache_clear()


def trials_of(parent):
    found = []
    for child in parent.children(recursive=True):
        with suppress(psutil.Error):
            found += [child] * ("unet_fx.models.trial_child" in child.cmdline())
    return found


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


@pytest.mark.parametrize(
    ("name", "operator", "value", "cause"),
    [
        ("enc.onnx", "Conv", [0, 1, 0, -1], "'Conv' has -1 among its pads"),
        ("df_dec.onnx", "Conv", [0, 1, 0, -2], "'Conv' has -2 among its pads"),
        ("erb_dec.onnx", "Einsum", b"btgi0,gih->btg", "has the equation 'btgi0,gih->btg'"),
        ("erb_dec.onnx", "Einsum", b"btgi\x01\0\0\0,gih->", r"has the equation 'btgi\x01"),
        ("enc.onnx", "Einsum", b"btgi\xff\xff\xff\xff,gih->", "has the equation 'btgi"),
    ],
)
def test_attributes_that_would_crash_or_hang_onnx_runtime_are_refused(name, operator, value, cause):
    def edit(contents):
        model = onnx.load_from_string(contents)
        (attribute,) = next(node for node in model.graph.node if node.op_type == operator).attribute
        attribute.CopyFrom(onnx.helper.make_attribute(attribute.name, value))
        return model.SerializeToString()

    with pytest.raises(ModelError, match=re.escape(cause)):
        model_info(EmbeddedModel(changed(name, edit)))


def test_a_fault_that_no_rule_foresees_is_refused():
    """ONNX Runtime 1.32 can divide by zero where a window is longer than the axis that it pools."""
    body = """
        image = Transpose <perm = [0, 3, 2, 1]> (spectrum)
        deep = Tile(image, copies)
        pooled = MaxPool <kernel_shape = [2, 2], strides = [1, 2]> (deep)
        gain = Transpose <perm = [0, 3, 2, 1]> (pooled)
    """
    with pytest.raises(ModelError):
        model_info(stateless(body, "int64[4] copies = {1, 8, 1, 1}"))


def test_a_model_that_crashes_its_trial_is_refused(monkeypatch, capfd, records):
    monkeypatch.setitem(lookup.KINDS, b"\x08", "faulty_runtime")
    with pytest.raises(ModelError, match=r"^[^\n]*trying it out died: [^\n]+$"):
        model_info(EmbeddedModel(b"\x08 crash"))
    assert capfd.readouterr() == ("", "")
    assert not records.exists()


def test_a_model_that_hangs_as_it_loads_is_refused(monkeypatch):
    monkeypatch.setitem(lookup.KINDS, b"\x08", "faulty_runtime")
    monkeypatch.setattr(trial, "MAX_CPU_SECONDS", 1.5)
    with pytest.raises(ModelError, match=r"did not finish .* in 1\.5 s"):
        model_info(EmbeddedModel(b"\x08 hang"))


def test_a_preset_whose_model_never_finishes_is_refused(monkeypatch):
    monkeypatch.setattr(trial, "MAX_WALL_SECONDS", 1)
    node = {"effect": "Denoiser", "model": {"data": base64.b64encode(ENDLESS.contents).decode()}}
    with pytest.raises(PresetError, match=r"chain\[0\].*still waiting after 1 s"):
        Preset.from_json(json.dumps({"format": 1, "chain": [node]}))


@pytest.mark.parametrize("is_archived", [False, True])
def test_a_file_of_tiny_messages_is_never_parsed_here(monkeypatch, is_archived):
    """Each empty entry takes three bytes in the file, and dozens of times that in memory."""
    monkeypatch.setattr(trial, "MAX_MEMORY_BYTES", 300 << 20)
    monkeypatch.setattr("unet_fx.models.graphs.messages", None)
    contents = b"\x08\x08" + b"\xca\x01\x00" * (8 << 20)
    with pytest.raises(ModelError, match="more than 300 MB of memory"):
        model_info(EmbeddedModel(changed("enc.onnx", lambda _: contents) if is_archived else contents))


def test_a_model_that_fails_only_on_long_calls_is_refused():
    body = "n = Shape <start = 2, end = 3> (spectrum) each = Gather(table, n) gain = Mul(spectrum, each)"
    with pytest.raises(ModelError, match=r"fails to run on a call of 64 frames.*Gather"):
        model_info(stateless(body, f"float[64] table = {{{', '.join(['1'] * 64)}}}"))


def test_an_archives_refusal_comes_back_whole():
    with pytest.raises(ModelError, match=r"^<embedded .*>: sr in its config\.ini must be .*, not 'μ'$"):
        model_info(EmbeddedModel(changed("config.ini", lambda text: text.replace(b"48000", "μ".encode()))))


def test_a_good_model_is_tried_once_until_it_or_its_runtime_changes(tmp_path, monkeypatch, started):
    path = saved(fixed_gain(0.5), tmp_path / "mine.onnx")
    for model in (path, path, fixed_gain(0.5)):
        model_info(model)
        forget()
    assert len(started) == 1
    model_info(saved(fixed_gain(0.25), path))
    assert len(started) == 2
    forget()
    monkeypatch.setattr(onnxruntime, "__version__", "99")
    model_info(path)
    assert len(started) == 3


def test_built_in_and_int8_models_are_not_tried(started, records):
    for model in (*lookup.built_in_names(), lookup.model_path("munet", 32)):
        denoise(noise(1000), RATE, model=model)
    Preset.from_json('{"format": 1, "chain": [{"effect": "Denoiser", "model": "gtcrn"}]}')
    assert not started
    assert not records.exists()


def test_a_cache_that_cannot_be_written_costs_one_trial_in_each_process(started, records):
    records.touch()
    model = EmbeddedModel(packed(random_files()))
    for _ in range(2):
        assert np.any(denoise(noise(4000), RATE, model=model))
    assert len(started) == 1


def test_a_model_that_cannot_be_tried_is_not_loaded(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    with pytest.raises(ModelError, match="no process could be started"):
        model_info(fixed_gain(0.5))


def test_a_fork_that_holds_the_trials_pipe_open_fails_no_model(monkeypatch):
    """Another thread may start a `multiprocessing` pool just then, whose workers get a copy of the pipe."""
    start = trial._start
    with ExitStack() as copies:

        def start_and_copy(*arguments):
            child = start(*arguments)
            copies.callback(os.close, os.dup(child.stdin.fileno()))
            return child

        monkeypatch.setattr(trial, "_start", start_and_copy)
        monkeypatch.setattr(trial, "MAX_WALL_SECONDS", 30)
        assert model_info(fixed_gain(0.5)).latencies_ms == (32,)


def test_a_program_that_is_ending_need_not_wait():
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(model_info, ENDLESS)
        wait_for(lambda: trial._children)
        trial.stop_trials()
        with pytest.raises(ModelError, match="died"):
            loading.result()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere an orphan ends only at its time limit")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_no_trial_outlives_its_parent(tmp_path, name):
    script = """
import signal, sys
from unet_fx.models.lookup import model_info
signal.signal(signal.SIGINT, signal.default_int_handler)
model_info(sys.argv[1])
"""
    command = [sys.executable, "-c", script, saved(ENDLESS, tmp_path / "endless.onnx")]
    with psutil.Popen(command, stderr=subprocess.DEVNULL) as parent:
        (child,) = wait_for(lambda: trials_of(parent))
        wait_for(lambda: child.cpu_times().user > 0.7)
        parent.send_signal(getattr(signal, name))
        assert parent.wait(15) == -getattr(signal, name)
    with suppress(psutil.NoSuchProcess):
        wait_for(lambda: child.status() == psutil.STATUS_ZOMBIE)
