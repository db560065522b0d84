"""The graph's contract, against pedalboard itself."""

import subprocess
import sys

import numpy as np
import pytest
from chains import DENOISER, effect, preset_of, through_graph
from hypothesis import given
from hypothesis import strategies as st
from pedalboard import Convolution, Pedalboard
from signals import RATE, noise, resampled, streamed

from unet_fx import AudioError, Graph, Preset, PresetError, SettingError, UnetFxWarning, denoise
from unet_fx.graph.effects import CANNOT_STREAM, EFFECTS

AUDIBLE = {
    "BrickwallLimiter": {"ceiling_db": -24, "true_peak": True},
    "Clipping": {"threshold_db": -30},
    "Compressor": {"threshold_db": -40, "ratio": 4},
    "Delay": {"delay_seconds": 0.01, "feedback": 0.5},
    "HighShelfFilter": {"gain_db": 6},
    "LadderFilter": {"mode": "HPF24"},
    "LowShelfFilter": {"gain_db": 6},
    "NoiseGate": {"threshold_db": -20},
    "PeakFilter": {"gain_db": 6},
}
HIGHPASS, COMPRESSOR = effect("HighpassFilter"), effect("Compressor", **AUDIBLE["Compressor"])
LIMITER = effect("BrickwallLimiter", ceiling_db=-24)

leaves = st.sampled_from(
    [
        DENOISER,
        DENOISER | {"latency_ms": 4},
        HIGHPASS,
        COMPRESSOR,
        LIMITER,
        effect("Chorus"),
        effect("Resample"),
        HIGHPASS | {"enabled": False},
    ]
)
nodes = st.recursive(
    leaves,
    lambda inner: st.fixed_dictionaries(
        {"parallel": st.lists(st.lists(inner, max_size=2), min_size=1, max_size=3)}
    ),
    max_leaves=5,
)


def composed(chain, audio, rate):
    """Each node on the whole signal in turn, by pedalboard alone."""
    for node in chain:
        if "parallel" in node:
            audio = sum(composed(branch, audio, rate) for branch in node["parallel"])
        elif node.get("effect") == "Denoiser":
            audio = denoise(audio, rate, latency_ms=node.get("latency_ms", 32))
        else:
            audio = preset_of(node).to_pedalboard()(audio, rate)
    return audio


@pytest.mark.parametrize("name", sorted(EFFECTS.keys() - CANNOT_STREAM - {"Convolution"}))
def test_each_effect_streams_as_it_sounds_in_a_pedalboard(name):
    preset, audio = preset_of(effect(name, **AUDIBLE.get(name, {}))), noise(2, 60_001)
    expected = preset.to_pedalboard()(audio, 44_100)
    assert abs(expected - audio).max() > 1e-3
    np.testing.assert_allclose(
        through_graph(preset, audio, 44_100, [1, 70, 5_000, 3, 9_999]), expected, atol=1e-5
    )


@pytest.mark.parametrize("name", sorted(EFFECTS.keys() - CANNOT_STREAM - {"Convolution"}))
def test_a_reset_leaves_no_trace_in_any_effect(name):
    """A batch counts on this."""
    graph, audio = Graph(preset_of(effect(name, **AUDIBLE.get(name, {}))), 44_100, 2), noise(2, 9_001)
    first = graph.process(audio)
    graph.process(9 * noise(2, 777, seed=1))
    graph.reset()
    np.testing.assert_array_equal(graph.process(audio), first)


def test_a_convolution_streams_as_it_sounds_in_a_pedalboard():
    board, audio = (
        Pedalboard([Convolution(noise(2, 3_000, seed=1), 0.7, sample_rate=32_000)]),
        noise(2, 20_000),
    )
    output = through_graph(Preset.from_pedalboard(board), audio, RATE, [7, 500])
    np.testing.assert_allclose(output, board(audio, RATE), atol=1e-5)


@given(
    chain=st.lists(nodes, max_size=3),
    channels=st.integers(1, 3),
    rate=st.sampled_from([RATE, 22_050, 48_000]),
    sizes=st.lists(st.integers(0, 9) | st.integers(0, 2_000), min_size=1, max_size=12),
)
def test_any_graph_is_aligned_and_does_not_depend_on_blocks(chain, channels, rate, sizes):
    preset, audio = preset_of(*chain), noise(channels, sum(sizes))
    graph = Graph(preset, rate, channels)
    blocks = np.split(audio, np.cumsum(sizes), axis=1)
    outputs = [graph.process(block) for block in blocks]
    assert [output.shape for output in outputs] == [block.shape for block in blocks]
    whole = np.hstack([*outputs, graph.flush()])
    np.testing.assert_array_equal(whole, streamed(graph, audio))
    expected = composed(chain, np.pad(audio, ((0, 0), (0, 9_000))), rate)[:, : audio.shape[1]]
    np.testing.assert_allclose(whole[:, graph.latency_samples :], expected, atol=1e-5)


@pytest.mark.parametrize("rate", [8_000, 11_025, RATE, 44_100, 48_000, 96_000, 192_000])
def test_the_podcast_preset_matches_its_pedalboard_at_every_rate(noisy, rate):
    audio = resampled(np.stack([noisy[: 3 * RATE], 9 * noisy[3 * RATE : 6 * RATE]]), rate)
    output = through_graph("podcast", audio, rate, [100, 4_000])
    np.testing.assert_allclose(output, Preset.load("podcast").to_pedalboard()(audio, rate), atol=2e-5)
    assert 0.5 < abs(output).max() <= 10 ** (-1 / 20) + 1e-6


def test_branches_of_unequal_latency_cancel_to_the_sample():
    dry = DENOISER | {"nal_db": 0}
    preset = preset_of({"parallel": [[dry, dry | {"latency_ms": 8}, effect("Invert")], []]})
    assert not through_graph(preset, noise(2, 9_000), RATE, [5, 600, 77]).any()


def test_latency_counts_each_buffer_and_each_measured_delay():
    assert Graph("default", 48_000).latency_samples == 1535
    assert Graph(preset_of(HIGHPASS, COMPRESSOR), 48_000).latency_samples == 255
    assert Graph(preset_of(HIGHPASS, DENOISER, LIMITER), 48_000).latency_samples == 255 + 1535 + 255 + 240
    assert Graph(preset_of(DENOISER | {"enabled": False}), 48_000).latency_samples == 0


def test_more_channels_than_a_short_block_has_samples():
    preset, audio = preset_of(DENOISER | {"latency_ms": 4, "nal_db": 0}, HIGHPASS), noise(64, 500)
    np.testing.assert_allclose(
        through_graph(preset, audio, 8_000), composed([HIGHPASS], audio, 8_000), atol=1e-6
    )


def test_threads_change_nothing():
    audio = noise(5, 150_000)
    for settings in ({}, {"link_channels": True}):
        output = through_graph(preset_of(DENOISER | settings), audio, RATE, [9, 70_000], threads=3)
        np.testing.assert_array_equal(output, denoise(audio, RATE, **settings))


def test_the_caller_may_reuse_its_block_and_write_to_the_output():
    graph, audio = Graph(preset_of({"parallel": [[DENOISER], []]}), RATE), noise(20, 100)
    block, outputs = np.empty(100, np.float32), []
    for block[:] in audio:
        output = graph.process(block)
        outputs.append(output.copy())
        output[:] = 9
    graph.reset()
    np.testing.assert_array_equal(np.concatenate(outputs), graph.process(audio.ravel()))


def test_an_invalid_sample_cannot_poison_a_filter():
    damaged, zeroed = noise(9_000), noise(9_000)
    damaged[[5, 700]], zeroed[[5, 700]] = [np.nan, -np.inf], 0
    with pytest.warns(UnetFxWarning, match="took 2 invalid"):
        output = through_graph("podcast", damaged, RATE)
    np.testing.assert_array_equal(output, through_graph("podcast", zeroed, RATE))


@pytest.mark.parametrize(
    ("node", "rate", "channels", "cause"),
    [
        (effect("PitchShift"), RATE, 1, "PitchShift cannot stream"),
        (effect("GSMFullRateCompressor"), RATE, 1, "GSMFullRateCompressor cannot stream"),
        (effect("LowpassFilter", cutoff_frequency_hz=12_000), RATE, 1, "Nyquist frequency, 8000 Hz"),
        (effect("LadderFilter", cutoff_hz=4_000), 8_000, 1, "Nyquist"),
        (effect("MP3Compressor"), 96_000, 1, "MP3Compressor: MP3 only supports"),
        (effect("Reverb"), RATE, 6, "one or two channels"),
    ],
)
def test_what_cannot_run_is_refused_by_name_when_the_graph_is_built(node, rate, channels, cause):
    with pytest.raises(PresetError, match=rf"chain\[1\].parallel\[1\]\[0\]: .*{cause}"):
        Graph(preset_of(DENOISER, {"parallel": [[], [node]]}), rate, channels)


def test_a_wrong_block_or_rate_is_refused():
    with pytest.raises(AudioError, match="transpose"):
        Graph("default", RATE, 2).process(noise(100, 2))
    with pytest.raises(AudioError, match="sample rate"):
        Graph(preset_of(HIGHPASS), 100)


@pytest.mark.parametrize(
    ("node", "changes"),
    [
        (DENOISER, {"nal_db": 3}),
        (HIGHPASS, {"cutoff_frequency_hz": 3_000}),
        (effect("LadderFilter"), {"mode": "HPF12"}),
        (LIMITER, {"ceiling_db": -30}),
    ],
)
def test_a_parameter_changes_while_running(node, changes):
    before, after = (preset_of({"parallel": [[each]]}) for each in (node, node | changes))
    graph, audio = Graph(before, RATE), noise(3 * RATE)
    start = graph.process(audio[:RATE])
    graph.update((0, 0, 0), **changes)
    end = graph.process(audio[RATE:])[-RATE:]
    assert graph.preset == after
    np.testing.assert_array_equal(start, Graph(before, RATE).process(audio[:RATE]))
    np.testing.assert_allclose(end, Graph(after, RATE).process(audio)[-RATE:], atol=1e-4)


def test_with_no_node_named_a_change_reaches_every_denoiser():
    graph = Graph(preset_of(DENOISER, {"parallel": [[DENOISER]]}), RATE)
    graph.update(nal_db=0)
    np.testing.assert_array_equal(streamed(graph, noise(3_000))[graph.latency_samples :], noise(3_000))


@pytest.mark.parametrize(
    ("node", "changes", "cause"),
    [
        (0, {"cutoff_frequency_hz": 9_000}, "Nyquist"),
        (0, {"cutof_frequency_hz": 90}, "did you mean cutoff_frequency_hz"),
        (0, {"enabled": 0}, "True or False"),
        (1, {"latency_ms": 8}, "cannot change while running"),
        (2, {"lookahead_ms": 1, "ceiling_db": -3}, "cannot change while running"),
        (3, {"enabled": True}, "disabled when the graph was built"),
        (4, {"gain_db": 1}, "only `enabled`"),
        (9, {"enabled": False}, "no node 9"),
    ],
)
def test_a_refused_update_changes_nothing(node, changes, cause):
    preset = preset_of(HIGHPASS, DENOISER, LIMITER, COMPRESSOR | {"enabled": False}, {"parallel": [[]]})
    graph = Graph(preset, RATE)
    with pytest.raises((PresetError, SettingError), match=cause):
        graph.update(node, **changes)
    assert graph.preset == preset
    np.testing.assert_array_equal(graph.process(noise(3_000)), Graph(preset, RATE).process(noise(3_000)))


def test_bypass_fades_to_the_aligned_input_and_back():
    preset = preset_of({"parallel": [[DENOISER | {"nal_db": 0}, effect("Invert")]]})
    graph, ones, outputs = Graph(preset, RATE), np.ones(2_000, np.float32), []
    for enabled, block in [(True, ones), (False, ones), (True, ones[:100]), (False, ones), (True, ones)]:
        graph.update(0, enabled=enabled)
        outputs.append(graph.process(block))
    assert [outputs[n][-1] for n in (0, 1, 3, 4)] == [-1, 1, 1, -1]
    assert abs(np.diff(np.concatenate(outputs)[graph.latency_samples :])).max() == pytest.approx(
        2 / 320, rel=0.01
    )

    graph.update(0, enabled=False)
    graph.reset()
    np.testing.assert_array_equal(streamed(graph, noise(3_000))[graph.latency_samples :], noise(3_000))


def test_kept_stretches_pass_untouched_between_short_fades():
    audio, keep = noise(2, 4 * RATE), [(0, 0.5), (2, 2.5), (2.4, 3), (3.9, np.inf)]
    output, wet = through_graph("default", audio, RATE, [999, 31_003], keep=keep), denoise(audio, RATE)
    for start_s, end_s, expected in [
        (0, 0.5, audio),
        (0.52, 1.98, wet),
        (2, 3, audio),
        (3.02, 3.88, wet),
        (3.9, 4, audio),
    ]:
        stretch = slice(round(start_s * RATE), round(end_s * RATE))
        np.testing.assert_array_equal(output[:, stretch], expected[:, stretch])
    middle = round(1.99 * RATE)
    np.testing.assert_allclose(output[:, middle], (audio + wet)[:, middle] / 2, atol=1e-6)


def test_a_graph_of_denoisers_imports_no_pedalboard():
    program = "import sys, unet_fx; unet_fx.Graph('gentle', 16_000); assert 'pedalboard' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_an_effect_that_blows_up_is_reported_even_before_a_denoiser():
    loud = effect("Gain", gain_db=96)
    with pytest.warns(UnetFxWarning, match="invalid"):
        through_graph(preset_of(loud, loud, DENOISER), noise(3_000), RATE)
