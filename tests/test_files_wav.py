"""WAV in, WAV out."""

import struct

import numpy as np
import pytest
import soundfile
from audio_files import (
    RATE,
    chunk,
    chunks_of,
    extensible_fmt,
    fmt,
    names_in,
    noise,
    pcm16,
    read,
    riff,
    write_noise,
)
from media_files import decoded

import unet_fx
from unet_fx import FileError, UnetFxWarning, denoise_file
from unet_fx.files.samples import SampleType, decode, encode
from unet_fx.files.uncompressed import wav_writer

AUDIO = pcm16()
INFO = chunk(b"LIST", b"INFO" + chunk(b"INAM", b"Caf\xe9\0"))


@pytest.fixture
def source(tmp_path):
    return tmp_path / "in.wav"


def passed_through(source, content):
    source.write_bytes(content)
    return denoise_file(source, nal_db=0).destination


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize(
    ("subtype", "tolerance"),
    [
        ("PCM_U8", 2**-8),
        ("PCM_16", 2**-16),
        ("PCM_24", 2**-24),
        ("PCM_32", 2**-32),
        ("FLOAT", 0),
        ("DOUBLE", 0),
        ("ULAW", 2**-7),
        ("ALAW", 2**-7),
    ],
)
def test_the_output_is_the_denoised_array_rounded_to_the_inputs_format(source, container, subtype, tolerance):
    write_noise(source, 40_001, 2, format=container, subtype=subtype)
    result = denoise_file(source, nal_db=6)
    info = soundfile.info(result.destination)
    assert (info.format, info.subtype, info.samplerate) == (container, subtype, RATE)
    expected = unet_fx.denoise(read(source, "float32"), RATE, axis=0, nal_db=6)
    np.testing.assert_allclose(read(result.destination), expected, rtol=0, atol=tolerance)
    assert (result.frames, result.channels, result.duration_s) == (40_001, 2, 40_001 / RATE)


@pytest.mark.parametrize("bits", [8, 16, 24])
def test_no_attenuation_returns_the_file_bit_for_bit(source, bits):
    extremes = b"".join(
        value.to_bytes(bits // 8, "little") for value in (2 ** (bits - 1), 2 ** (bits - 1) - 1, 0)
    )
    content = riff(
        fmt(3, bits), chunk(b"data", extremes + np.random.default_rng(0).bytes(30_002 * 3 * bits // 8))
    )
    assert passed_through(source, content).read_bytes() == content


@pytest.mark.parametrize("subtype", ["ULAW", "ALAW"])
def test_every_companded_level_survives(source, subtype):
    soundfile.write(source, np.linspace(-1, 1, 70_000), 8_000, subtype=subtype)
    np.testing.assert_array_equal(read(denoise_file(source, nal_db=0).destination), read(source))


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_big_endian_wav_stays_so(source, subtype):
    write_noise(source, channels=2, subtype=subtype, endian="BIG")
    output = denoise_file(source, nal_db=6).destination
    assert output.read_bytes().startswith(b"RIFX")
    expected = unet_fx.denoise(read(source, "float32"), RATE, axis=0, nal_db=6)
    np.testing.assert_allclose(read(output), expected, rtol=0, atol=2**-16)


def test_full_scale_32_bit_samples_are_not_reported_as_clipped(source):
    content = riff(fmt(1, 32), chunk(b"data", struct.pack("<3i", 2**31 - 1, -(2**31), 0)))
    assert passed_through(source, content).read_bytes() == content


@pytest.mark.parametrize(
    "sample_type",
    [*map(SampleType.integer, (8, 16, 24, 32)), SampleType("mu-law", 8, 1), SampleType("A-law", 8, 1)],
    ids=str,
)
def test_overs_are_clipped_and_counted_and_never_wrap(sample_type):
    data, clipped = encode(np.array([[1.001], [-1.01], [1e6], [0.5], [-1.0]], np.float32), sample_type)
    assert clipped == 3
    np.testing.assert_allclose(decode(data, sample_type, 1)[:, 0], [1, -1, 1, 0.5, -1], atol=0.025)


def test_24_bits_in_32_keep_their_low_byte_empty(source):
    words = (noise() * 2**23).astype("<i4") << 8
    source.write_bytes(riff(extensible_fmt(1, 32, 24, 0x4), chunk(b"data", words.tobytes())))
    written = dict(chunks_of(denoise_file(source, nal_db=6).destination))
    assert written[b"fmt "] == dict(chunks_of(source))[b"fmt "]
    cleaned = np.frombuffer(written[b"data"], "<i4")
    assert not (cleaned & 0xFF).any()
    assert (cleaned & 0x100).any()


def test_float_above_full_scale_is_not_clipped(source):
    soundfile.write(source, noise(peak=3), RATE, subtype="FLOAT")
    np.testing.assert_array_equal(read(denoise_file(source, nal_db=0).destination), read(source))


@pytest.mark.parametrize(("subtype", "huge"), [("FLOAT", 1e30), ("DOUBLE", 1e300)])
def test_invalid_samples_are_reported(source, subtype, huge):
    audio = noise()
    audio[[5, 900, 4_000], 0] = np.nan, -np.inf, huge
    soundfile.write(source, audio, RATE, subtype=subtype)
    with pytest.warns(UnetFxWarning, match=r"in\.wav: NaN.*: 3$"):
        result = denoise_file(source)
    assert result.invalid_samples == 3
    assert np.abs(read(result.destination)).max() < 1


def test_chunks_are_copied_in_order_but_those_of_the_old_audio_are_not(source):
    before = [chunk(b"bext", bytes(range(255)) * 5_001), fmt(1, 24)]
    after = [chunk(b"data", AUDIO[:9_999]), chunk(b"iXML", b"<x/> "), INFO]
    content = riff(*before, chunk(b"PEAK", bytes(16)), *after, chunk(b"MD5 ", bytes(16)))
    assert passed_through(source, content).read_bytes() == riff(*before, *after)


@pytest.mark.parametrize("tag", [b"TAG" + b"title".ljust(125), b"ID3\3\0\0\0\0\0\x14" + bytes(20)])
def test_a_tag_appended_after_the_chunks_is_kept_and_is_not_audio(source, tag):
    content = riff(fmt(), chunk(b"data", AUDIO)) + tag
    assert passed_through(source, content).read_bytes() == content


ODD_DATA = chunk(b"data", AUDIO[:9_999])
NOTE = chunk(b"note", b"hello")
SILENT_REPAIRS = {
    "piped": (
        riff(fmt(), chunk(b"data", AUDIO, 2**32 - 1), size=2**32 - 1),
        riff(fmt(), chunk(b"data", AUDIO)),
    ),
    "piped from SoX": (
        riff(fmt(1, 24), chunk(b"data", AUDIO[:9_996], 0x7FFF_EFFF), size=0x7FFF_F024),
        riff(fmt(1, 24), chunk(b"data", AUDIO[:9_996])),
    ),
    "no pad before": (riff(fmt(1, 24), NOTE[:-1], ODD_DATA), riff(fmt(1, 24), NOTE, ODD_DATA)),
    "no pad after": (riff(fmt(1, 24), ODD_DATA[:-1], INFO), riff(fmt(1, 24), ODD_DATA, INFO)),
    "no pad at the end": (riff(fmt(1, 24), ODD_DATA[:-1]), riff(fmt(1, 24), ODD_DATA)),
    "sector padding": (riff(fmt(1, 24), ODD_DATA) + bytes(300), riff(fmt(1, 24), ODD_DATA)),
    "stale RIFF size": (riff(fmt(1, 24), ODD_DATA, INFO, size=10_036), riff(fmt(1, 24), ODD_DATA, INFO)),
}


@pytest.mark.parametrize(("content", "expected"), SILENT_REPAIRS.values(), ids=SILENT_REPAIRS)
def test_harmless_faults_are_repaired(source, content, expected):
    assert passed_through(source, content).read_bytes() == expected


CHUNK_LIKE = AUDIO[:2_000] + b"abcd\4\0\0\0" + AUDIO[2_000:]
REPORTED_REPAIRS = {
    "sizes 0": (riff(fmt(), chunk(b"data", AUDIO, 0), size=0), AUDIO, "too short"),
    "sizes 0, silent": (riff(fmt(), chunk(b"data", bytes(100), 0), size=0), bytes(100), "too short"),
    "stale sizes": (riff(fmt(), chunk(b"data", AUDIO, 2_000), size=2_036), AUDIO, "too short"),
    "stale data size": (riff(fmt(), chunk(b"data", AUDIO, 2_000)), AUDIO, "too short"),
    "audio like a chunk": (
        riff(fmt(), chunk(b"data", CHUNK_LIKE, 2_000), size=2_036),
        CHUNK_LIKE,
        "too short",
    ),
    "cut mid-sample": (riff(fmt(), chunk(b"data", AUDIO))[:3_045], AUDIO[:3_000], "cut short"),
    "cut in the tags": (riff(fmt(), chunk(b"data", AUDIO), INFO)[:-5], AUDIO, "damaged metadata"),
    "cut in a chunk's name": (riff(fmt(), chunk(b"data", AUDIO), INFO)[:-23], AUDIO, "damaged metadata"),
}


@pytest.mark.parametrize(("content", "audio", "note"), REPORTED_REPAIRS.values(), ids=REPORTED_REPAIRS)
def test_wrong_sizes_lose_no_audio_and_are_reported(source, content, audio, note):
    with pytest.warns(UnetFxWarning, match=note):
        assert passed_through(source, content).read_bytes() == riff(fmt(), chunk(b"data", audio))


@pytest.mark.parametrize(
    ("subtype", "channels"), [("IMA_ADPCM", 1), ("IMA_ADPCM", 2), ("MS_ADPCM", 2), ("GSM610", 1)]
)
def test_compressed_wav_becomes_16_bit(source, subtype, channels):
    write_noise(source, 70_001, channels, rate=8_000, subtype=subtype)
    with pytest.warns(UnetFxWarning, match="written as 16-bit integer"):
        result = denoise_file(source, nal_db=0)
    assert soundfile.info(result.destination).subtype == "PCM_16"
    assert result.frames >= 70_001
    np.testing.assert_array_equal(
        read(result.destination), soundfile.read(source, result.frames, always_2d=True)[0]
    )


def test_compressed_wav_is_trimmed_to_its_stated_length(source):
    write_noise(source, subtype="IMA_ADPCM")
    stored = dict(chunks_of(source)) | {b"fact": struct.pack("<I", 5_003)}
    with pytest.warns(UnetFxWarning):
        output = passed_through(source, riff(*(chunk(*each) for each in stored.items())))
    assert soundfile.info(output).frames == 5_003 < soundfile.info(source).frames


def test_an_output_too_large_for_riff_becomes_rf64(source, monkeypatch):
    monkeypatch.setattr(wav_writer, "_MAX_RIFF_BYTES", 10_000)
    with pytest.warns(UnetFxWarning, match="RF64"):
        output = passed_through(source, riff(fmt(), chunk(b"data", AUDIO), INFO))
    assert soundfile.info(output).format == "RF64"
    assert read(output, "int16").tobytes() == AUDIO
    assert output.read_bytes().endswith(INFO)


REFUSALS = {
    "is empty": b"",
    "unknown format": b"%PDF" + bytes(100),
    "no audio": riff(fmt(), chunk(b"data", b""), INFO),
    "no data chunk": riff(fmt())[:30],
    "format chunk": riff(chunk(b"data", AUDIO)),
    "more than 10000 chunks": riff(fmt(), NOTE * 10_001, chunk(b"data", AUDIO)),
    "0x0055": riff(fmt(tag=0x55), chunk(b"data", AUDIO)),
    "16-bit float": riff(fmt(tag=3), chunk(b"data", AUDIO)),
    "joined": riff(fmt(), chunk(b"data", AUDIO)) * 2,
    "4000": riff(fmt(rate=4_000), chunk(b"data", AUDIO)),
    "65": riff(fmt(channels=65), chunk(b"data", AUDIO)),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_names_the_file_and_the_cause_and_writes_nothing(source, cause):
    with pytest.raises(FileError, match=rf"in\.wav: .*{cause}"):
        passed_through(source, REFUSALS[cause])
    assert names_in(source.parent) == ["in.wav"]


@pytest.mark.parametrize("suffix", [".caf", ".mov"])
def test_floats_that_claim_24_valid_bits_stay_whole(source, suffix):
    samples = noise().astype("<f4")
    source.write_bytes(riff(extensible_fmt(1, 32, 24, 0x4, tag=3), chunk(b"data", samples.tobytes())))
    output = denoise_file(source, source.with_name(f"out{suffix}"), nal_db=0).destination
    np.testing.assert_allclose(decoded(output).ravel(), samples.ravel(), atol=1e-6)
