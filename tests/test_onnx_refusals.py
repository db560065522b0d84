"""ONNX models that are damaged, or break the contract."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx_models import SPECTRUM, adaptive, embedded, fixed_gain, graph, saved, stateless
from signals import RATE, noise
from untried import without_trial  # noqa: F401

from unet_fx import DenoiseStream, ModelError, UnetFxError, denoise
from unet_fx.models.lookup import model_info
from unet_fx.settings import EmbeddedModel

COPY = "gain = Identity(spectrum)"


def with_spectrum(kind):
    return embedded(graph(f"{kind} spectrum", f"{kind} gain", COPY))


def with_state(kind, body="after = Identity(state)", outputs=None):
    outputs = f"{SPECTRUM} gain, {kind} after" if outputs is None else outputs
    return embedded(graph(f"{SPECTRUM} spectrum, {kind} state", outputs, f"{COPY} {body}"))


def scaled_by_sum(body):
    return stateless(
        f"{body} total = ReduceSum(big) gain = Mul(spectrum, total)", "int64[1] huge = {300000000}"
    )


def changed(change):
    model = graph(f"{SPECTRUM} spectrum", f"{SPECTRUM} gain", COPY)
    change(model)
    return embedded(model)


BROKEN = {
    r"spectrum of shape \(1, 257, frames, 2\), not \(1, 161, 1, 2\)": with_spectrum("float[1, 161, 1, 2]"),
    r"spectrum of shape .*, not \(1, 257, 100, 2\)": with_spectrum("float[1, 257, 100, 2]"),
    r"spectrum of shape .*, not \(1, 'samples'\)": with_spectrum("float[1, samples]"),
    "spectrum of shape .*, and it has none": embedded(graph("", "float gain", "gain = Identity(one)")),
    "'spectrum' must be float32": with_spectrum("double[1, 257, 1, 2]"),
    "'state' must be float32": with_state("int64[1]"),
    "'state' must have a fixed shape": with_state("float[batch, 4]"),
    "state is larger than": with_state("float[100000, 100000, 100000]"),
    "larger than the 2 MB": embedded(
        graph(
            f"{SPECTRUM} spectrum, float[600000] state",
            f"{SPECTRUM} gain, float[600000] after",
            f"{COPY} after = Neg(state)",
            latency_ms=4,
        )
    ),
    "a name of its own": embedded(graph(f"{SPECTRUM} spectrum", f"{SPECTRUM} spectrum", COPY)),
    "more than the 1024 MB": scaled_by_sum(
        "sum = ReduceSum <keepdims = 0> (spectrum) big = Expand(sum, huge)"
    ),
    "needs more than the": scaled_by_sum("size = Abs(huge) big = Expand(one, size)"),
    "computes with text": scaled_by_sum("text = Cast <to = 8> (one) big = Cast <to = 1> (text)"),
    "with text, which": stateless(COPY, 'string word = {"a"}'),
    "operator of 'ai.onnx.ml'": stateless("gain = ai.onnx.ml.Scaler(spectrum)"),
    "uses Loop, whose memory": stateless("gain = Loop(two, one, spectrum)"),
    "'MaxPool' has -1 among its pads": stateless("gain = MaxPool <pads = [0, 0, 0, -1]> (spectrum)"),
    "'Conv' has 0 among its strides": stateless("gain = Conv <strides = [1, 0]> (spectrum, turn)"),
    "has the equation 'a..b->a'": stateless('gain = Einsum <equation = "a..b->a"> (spectrum)'),
    "sparse tensors": changed(lambda model: model.graph.sparse_initializer.add(dims=[10**10])),
    "functions of its own": changed(lambda model: model.functions.add(name="twice")),
    "2 inputs and 1 outputs": with_state("float[4]", outputs=f"{SPECTRUM} gain"),
    r"'after' has shape \(8,\), and its state has \(4,\)": with_state(
        "float[4]", "after = Concat <axis = 0> (state, state)", f"{SPECTRUM} gain, float[n] after"
    ),
    "first output of shape": stateless("gain = Concat <axis = 2> (spectrum, spectrum)"),
    "depends on how many frames": stateless("gain = CumSum <reverse = 1> (spectrum, two)"),
    "NaN": stateless("gain = Log(spectrum)"),
    "fails to run.*Gather": stateless("gain = Gather <axis = 2> (spectrum, frame_axis)"),
    "can be loaded.*Denoise": stateless("gain = Denoise(spectrum)"),
    "can be loaded.*parsing": EmbeddedModel(adaptive().contents[:300]),
    "can be loaded.*": EmbeddedModel(b"\x08\xff location"),
    "metadata, latency_ms must be one of": fixed_gain(1, latency_ms=10),
    "metadata, power_law must be a number": fixed_gain(1, power_law="nan"),
    "metadata, restarts cannot be 'often'": fixed_gain(1, restarts="often"),
    "metadata, parameters cannot be '48 K'": fixed_gain(1, parameters="48 K"),
    "metadata, macs_per_frame cannot be": fixed_gain(1, macs_per_frame="9" * 400),
    "latency of 8 ms, not 32; set latency_ms to 8": fixed_gain(1, latency_ms=8),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_model_is_refused_in_one_line_that_names_it(tmp_path, capfd, cause):
    with pytest.raises(ModelError, match=f"^[^\n]*broken.onnx: [^\n]*{cause}[^\n]*$"):
        DenoiseStream(RATE, model=saved(BROKEN[cause], tmp_path / "broken.onnx"))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("place", ["initializer", "attribute", "branch"])
def test_a_model_cannot_read_other_files(tmp_path, monkeypatch, place):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.bin").write_bytes(np.ones(2, np.float32).tobytes())
    constant = "value = Constant <value = float[2] {0, 0}> ()"
    branch = f"branch () => (float[2] value) {{ {constant} }}"
    choice = f"picked = If(yes) <then_branch = {branch}, else_branch = {branch}>"
    body = {
        "initializer": "gain = Mul(spectrum, turn)",
        "attribute": f"{constant} gain = Mul(spectrum, value)",
        "branch": f"{choice} gain = Mul(spectrum, picked)",
    }[place]
    model = graph(f"{SPECTRUM} spectrum", f"{SPECTRUM} gain", body, "bool yes = {1}", description="location")
    assert model_info(embedded(model)).description == "location"

    if place == "initializer":
        tensor = next(tensor for tensor in model.graph.initializer if tensor.name == "turn")
    else:
        attribute = model.graph.node[0].attribute[0]
        tensor = (attribute.g.node[0].attribute[0] if place == "branch" else attribute).t
    tensor.ClearField("float_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="private.bin")
    with pytest.raises(ModelError, match="other files"):
        model_info(embedded(model))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("room = Sub(limit, size) root = Sqrt(room) gain = Div(root, root)", "NaN"),
        (
            "over = Div(size, limit) index = Cast <to = 7> (over) gain = Gather(turn, index)",
            "the model failed.*out of data bounds",
        ),
        (
            "top = ReduceMax <keepdims = 0> (size) over = Div(top, limit) whole = Floor(over)"
            " many = Pow(whole, limit)"
            " count = Clip(many, nought, most) big = Range(nought, count, one) sum = ReduceSum(big)"
            " gain = Add(spectrum, sum)",
            "the model failed: it needs more than the 1024 MB",
        ),
    ],
)
@pytest.mark.parametrize("samples", [256, 3_072])
def test_a_model_that_fails_on_loud_audio_says_so_and_its_stream_starts_afresh(body, cause, samples):
    model = stateless(f"size = Abs(spectrum) {body}", "float limit = {50}, float most = {3e8}")
    stream, audio = DenoiseStream(RATE, model=model), noise(samples)
    first = stream.process(audio)
    with pytest.raises(ModelError, match=cause):
        stream.process(1_000 * audio)
    np.testing.assert_array_equal(stream.process(audio), first)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak in Linux's unit")
def test_constants_that_are_each_small_cannot_add_up_to_much():
    """Were all computed when it loads, they would take 2.4 GB. The peak is that of a new process."""
    script = """
import resource, unet_fx
from onnx_models import stateless
body = " ".join(f"k{n} = Constant <value_float = {n}.0> () big{n} = Expand(k{n}, size)"
                f" g{n + 1} = Gather(big{n}, index) s{n + 1} = Add(s{n}, g{n + 1})" for n in range(100))
start = "s0 = ReduceSum <keepdims = 0> (spectrum) zero = Mul(s0, nought) index = Cast <to = 7> (zero)"
model = stateless(f"{start} {body} gain = Add(spectrum, s100)", "int64[1] size = {6000000}")
try:
    unet_fx.DenoiseStream(16000, model=model)
except unet_fx.ModelError:
    pass
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)
"""
    run = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, check=True, cwd=Path(__file__).parent
    )
    assert int(run.stdout) < 1_600


@pytest.mark.parametrize("equation", ["abcD,D->abcD", " ... d, d -> ... d", "a...d,d->a...d"])
def test_each_form_of_equation_is_taken(equation):
    assert model_info(stateless(f'gain = Einsum <equation = "{equation}"> (spectrum, turn)'))


def test_a_graph_of_too_many_parts_is_refused(monkeypatch):
    monkeypatch.setattr("unet_fx.models.graphs.MAX_PARTS", 100)
    with pytest.raises(ModelError, match="more than 100 parts"):
        model_info(stateless(" ".join(f"x{n} = Neg(one)" for n in range(100))))


def test_a_description_is_one_short_line_of_plain_text():
    description = model_info(fixed_gain(1, description="Mine\r\n\x1b[2J " + "long " * 1_000)).description
    assert description.startswith(r"Mine \x1b[2J long")
    assert len(description) < 400


@given(place=st.integers(0, len(adaptive().contents) - 1), flip=st.integers(1, 255))
def test_a_damaged_byte_is_refused_or_gives_finite_output(place, flip):
    contents = bytearray(adaptive().contents)
    contents[place] ^= flip
    try:
        output = denoise(noise(2_000), RATE, model=EmbeddedModel(bytes(contents)))
    except UnetFxError:
        return
    assert np.isfinite(output).all()
