"""DeepFilterNet archives with small random networks, and what is said of damaged ones."""

import gzip
import io
import tarfile

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from untried import without_trial  # noqa: F401

from unet_fx import DenoiseStream, ModelError
from unet_fx.models.deepfilternet import archive
from unet_fx.settings import EmbeddedModel

HOP, BANDS, LOW_BINS, TAPS = 480, 32, 96, 5
WIDTH, HIDDEN = 2, 16
# Version 2 keeps the filter's settings under [deepfilternet], and version 3 under [df].
CONFIG = """[train]
model = deepfilternet{version}
[df]
sr = 48000
fft_size = 960
hop_size = 480
nb_erb = 32
nb_df = 96
norm_tau = 1
min_nb_erb_freqs = 2
{section_3}
df_order = 5
df_lookahead = {filter_lookahead}
{section_2}
conv_lookahead = {lookahead}
dfop_method = df
df_n_iter = 1
"""


class Builder:
    """One graph, in the operators that PyTorch exports. Names are numbers, so the three graphs' collide."""

    def __init__(self, seed, fused):
        self.random, self.fused, self.nodes, self.weights = np.random.default_rng(seed), fused, [], []

    def op(self, kind, *inputs, name=None, **attributes):
        name = name or str(len(self.nodes))
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def ints(self, *values):
        return self.op("Constant", value=numpy_helper.from_array(np.array(values, np.int64)))

    def weight(self, *shape, terms):
        values = self.random.normal(0, terms**-0.5, shape).astype(np.float32)
        self.weights.append(numpy_helper.from_array(values, f"w{len(self.weights)}"))
        return self.weights[-1].name

    def conv(self, source, inputs, outputs, frames, name=None):
        kernel = self.weight(outputs, inputs, frames, 3, terms=inputs * frames * 3)
        if self.fused:
            return self.op("Conv", source, kernel, pads=[frames - 1, 1, 0, 1], name=name)
        padded = self.op("Pad", source, self.ints(0, 0, frames - 1, 0, 0, 0, 0, 0))
        return self.op("Conv", padded, kernel, pads=[0, 1, 0, 1], name=name)

    def shaped(self, source, *last):
        return self.op("Reshape", source, self.ints(0, 0, *last))

    def channels_last(self, source):
        return self.op("Transpose", source, perm=[0, 2, 3, 1])

    def linear(self, source, inputs, outputs, name=None):
        weights = self.weight(2, inputs // 2, outputs // 2, terms=inputs // 2)
        product = self.op("Einsum", self.shaped(source, 2, -1), weights, equation="btgi,gih->btgh")
        return self.op("Tanh", self.shaped(product, -1), name=name)

    def recurrent(self, source, kind="GRU", name=None):
        gates = 3 if kind == "GRU" else 4
        weights = [self.weight(1, gates * HIDDEN, HIDDEN, terms=HIDDEN) for _ in range(2)]
        states = self.op(kind, self.op("Transpose", source, perm=[1, 0, 2]), *weights, hidden_size=HIDDEN)
        return self.op("Transpose", self.op("Squeeze", states, axes=[1]), perm=[1, 0, 2], name=name)

    def finished(self, inputs, outputs):
        inputs, outputs = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
            for names in (inputs, outputs)
        )
        graph = helper.make_graph(self.nodes, "part", inputs, outputs, self.weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 12)], ir_version=7)
        return model.SerializeToString()


def random_files(version=2, lookahead=2, filter_lookahead=None, fused=False, recurrence="GRU"):
    """The published inputs, outputs and kinds of memory, with narrow layers."""
    enc, erb, deep = (Builder(seed, fused) for seed in range(3))
    level = enc.conv("feat_erb", 1, WIDTH, 3, name="e0")
    for name in ("e1", "e2", "e3"):
        level = enc.conv(level, WIDTH, WIDTH, 2, name=name)
    low = enc.conv("feat_spec", 2, WIDTH, 3, name="c0")
    both = enc.op("Concat", *(enc.shaped(enc.channels_last(each), -1) for each in (level, low)), axis=2)
    enc.recurrent(enc.linear(both, WIDTH * (BANDS + LOW_BINS), HIDDEN), recurrence, name="emb")
    enc.op("ReduceMean", "emb", axes=[2], name="lsnr")

    bands = erb.shaped(erb.linear(erb.recurrent(erb.recurrent("emb")), HIDDEN, WIDTH * BANDS), BANDS, WIDTH)
    skipped = erb.op("Sum", erb.op("Transpose", bands, perm=[0, 3, 1, 2]), "e3", "e2", "e1", "e0")
    erb.op("Sigmoid", erb.conv(skipped, WIDTH, 1, 1), name="m")

    state = deep.recurrent("emb")
    blend = deep.op("Sigmoid", state)
    filters = deep.shaped(deep.linear(state, HIDDEN, LOW_BINS * TAPS * 2), LOW_BINS, TAPS * 2)
    deep.op("Add", filters, deep.channels_last(deep.conv("c0", WIDTH, TAPS * 2, 5)), name="coefs")

    config = CONFIG.format(
        version=version,
        lookahead=lookahead,
        filter_lookahead=lookahead if filter_lookahead is None else filter_lookahead,
        **{"section_2": "", "section_3": ""} | {f"section_{5 - version}": "[deepfilternet]"},
    )
    return {
        "enc.onnx": enc.finished(["feat_erb", "feat_spec"], ["e0", "e1", "e2", "e3", "emb", "c0", "lsnr"]),
        "erb_dec.onnx": erb.finished(["emb", "e3", "e2", "e1", "e0"], ["m"]),
        "df_dec.onnx": deep.finished(["emb", "c0"], ["coefs", blend]),
        "config.ini": config.encode(),
    }


def packed(files, folder="tmp/export/"):
    tar = io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w:gz", compresslevel=1) as target:
        for name, contents in files.items():
            member = tarfile.TarInfo(folder + name)
            member.size = len(contents)
            target.addfile(member, io.BytesIO(contents))
    return tar.getvalue()


def refusal(contents):
    with pytest.raises(ModelError) as caught:
        DenoiseStream(48_000, model=EmbeddedModel(contents))
    assert "\n" not in str(caught.value)
    return str(caught.value)


def changed(name, change, **options):
    files = random_files(**options)
    return packed(files | {name: change(files[name])})


def test_a_repacked_archive_gives_the_same_result(noisy):
    files = random_files()
    as_windows_saves = b"\xef\xbb\xbf" + files["config.ini"].replace(b"\n", b"\r\n")
    extras = {"._enc.onnx": b"macOS", "version.txt": b"mine", "config.ini": as_windows_saves}
    first, second = (
        DenoiseStream(16_000, model=EmbeddedModel(contents)).process(noisy[:8000])
        for contents in (packed(files), packed(files | extras, folder=""))
    )
    assert first.any()
    assert np.array_equal(first, second)


@pytest.mark.parametrize("name", ["enc.onnx", "erb_dec.onnx", "df_dec.onnx", "config.ini"])
def test_a_missing_or_damaged_file_is_named(name):
    others = {each: contents for each, contents in random_files().items() if each != name}
    assert f"lacks {name}" in refusal(packed(others))
    assert f"{name} is damaged" in refusal(packed(others | {name: b"not what it should be"}))


def test_damage_to_the_archive_is_refused():
    whole = packed(random_files())
    flipped = bytearray(whole)
    flipped[len(whole) // 2] ^= 1
    for contents in (whole[:2], whole[: len(whole) // 2], whole[:-4], bytes(flipped), gzip.compress(b"text")):
        assert "or a damaged one" in refusal(contents)


def test_a_header_that_claims_an_impossible_size_is_refused():
    member = tarfile.TarInfo("padding")
    member.size = 1 << 80
    assert "or a damaged one" in refusal(gzip.compress(member.tobuf(tarfile.GNU_FORMAT)))


def test_an_archive_past_the_limits_is_refused(monkeypatch):
    files = random_files()
    assert "more than 100 files" in refusal(packed(files | dict.fromkeys(map(str, range(100)), b"")))
    assert "more than one enc.onnx" in refusal(packed(files | {"old/enc.onnx": b""}))
    assert "larger than 64 kB" in refusal(changed("config.ini", lambda text: text + b"\n" * 70_000))
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 1 << 20)
    assert "unpacks to more than the 1 MB" in refusal(packed(files | {"zeros": bytes(1 << 20)}))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("deepfilternet2", "deepfilternet", "must be deepfilternet2 or deepfilternet3"),
        ("sr = 48000", "sr = fast", "sr in its config.ini must be from 8000 to 192000, not 'fast'"),
        ("hop_size = 480", "hop_size = 0", "hop_size in its"),
        ("fft_size = 960", "fft_size = 1024", "fft_size in its config.ini must be 960"),
        ("nb_df = 96", "", "lacks nb_df"),
        ("nb_df = 96", "nb_df = 64", "do not fit each other or its config.ini"),
        ("df_order = 5", "df_order = 4", r"its filters have shape (1, 12, 96, 10)"),
        ("df_lookahead = 2", "df_lookahead = 5", "df_lookahead in its"),
        ("norm_tau = 1", "norm_tau = nan", "norm_tau in its"),
        ("df_n_iter = 1", "df_n_iter = 2", "df_n_iter in its"),
        ("dfop_method = df", "dfop_method = real_unfold", "dfop_method in its"),
    ],
)
def test_a_configuration_that_cannot_be_followed_is_refused(old, new, message):
    assert message in refusal(changed("config.ini", lambda text: text.replace(old.encode(), new.encode())))


def test_graphs_in_each_others_places_are_refused():
    files = random_files()
    assert "enc.onnx takes 'c0'" in refusal(packed(files | {"enc.onnx": files["df_dec.onnx"]}))
    assert "give no 'coefs'" in refusal(packed(files | {"df_dec.onnx": files["erb_dec.onnx"]}))


def test_memory_that_cannot_be_carried_is_refused():
    assert "cannot stream" in refusal(packed(random_files(recurrence="LSTM")))


def with_first_weight(change):
    def edit(contents):
        model = onnx.load_from_string(contents)
        change(model.graph.initializer[0])
        return model.SerializeToString()

    return changed("enc.onnx", edit)


def test_weights_that_are_not_numbers_are_refused():
    def spoil(tensor):
        tensor.raw_data = b"\xff" * len(tensor.raw_data)

    assert "weights are damaged" in refusal(with_first_weight(spoil))


def test_weights_in_another_file_are_refused():
    def move(tensor):
        onnx.external_data_helper.set_external_data(tensor, "weights.bin")

    assert "weights in other files" in refusal(with_first_weight(move))


def test_too_much_state_is_refused(monkeypatch):
    monkeypatch.setattr("unet_fx.models.runtime.MAX_STATE_BYTES", 1_000)
    assert "its state is larger" in refusal(packed(random_files(), folder="large/"))
