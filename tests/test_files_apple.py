"""AIFF and CAF files, in and out."""

import struct

import numpy as np
import pytest
import soundfile
from audio_files import RATE, read, write_noise
from media_files import decoded, speech, write_media

import unet_fx
from unet_fx import FileError, UnetFxWarning, denoise_file


def with_chunk(path, name, content):
    header = struct.pack(">4sI" if path.suffix == ".aiff" else ">4sQ", name, len(content))
    whole = path.read_bytes() + header + content
    path.write_bytes(
        whole[:4] + struct.pack(">I", len(whole) - 8) + whole[8:] if path.suffix == ".aiff" else whole
    )
    return path


@pytest.mark.parametrize("suffix", [".aiff", ".caf"])
@pytest.mark.parametrize(
    ("subtype", "endian", "tolerance"),
    [
        ("PCM_S8", "FILE", 2**-8),
        ("PCM_16", "FILE", 2**-16),
        ("PCM_16", "LITTLE", 2**-16),
        ("PCM_24", "BIG", 2**-24),
        ("PCM_24", "LITTLE", 2**-24),
        ("PCM_32", "FILE", 2**-32),
        ("FLOAT", "FILE", 0),
        ("DOUBLE", "FILE", 0),
        ("ULAW", "FILE", 2**-7),
    ],
)
def test_the_output_is_the_denoised_array_in_the_inputs_format(tmp_path, suffix, subtype, endian, tolerance):
    source = write_noise(tmp_path / f"in{suffix}", 40_001, 2, subtype=subtype, endian=endian)
    output = denoise_file(source, nal_db=6).destination
    before, after = soundfile.info(source), soundfile.info(output)
    assert (after.format, after.subtype, after.endian) == (before.format, subtype, before.endian)
    expected = unet_fx.denoise(read(source, "float32"), RATE, axis=0, nal_db=6)
    np.testing.assert_allclose(read(output), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(("name", "marks"), [("in.aiff", b"MARK"), ("in.caf", b"mark")])
def test_markers_are_copied_or_named(tmp_path, name, marks):
    source = with_chunk(write_noise(tmp_path / name), marks, bytes(8))
    assert denoise_file(source, nal_db=0).destination.read_bytes() == source.read_bytes()
    with pytest.warns(UnetFxWarning, match=f"not kept in WAV: {marks.decode()} chunk$"):
        denoise_file(source, tmp_path / "out.wav")


@pytest.mark.parametrize("name", ["in.aiff", "in.caf"])
def test_a_cut_file_gives_a_whole_one(tmp_path, name):
    source = write_noise(tmp_path / name)
    audio = read(source)
    source.write_bytes(source.read_bytes()[:-2_001])
    with pytest.warns(UnetFxWarning, match="cut short"):
        output = denoise_file(source, nal_db=0).destination
    np.testing.assert_array_equal(read(output), audio[:-1_001])
    assert denoise_file(output).notes == ()


def test_a_caf_recording_that_was_never_closed_is_read_to_the_end(tmp_path):
    source = write_noise(tmp_path / "in.caf")
    whole = source.read_bytes()
    at = whole.index(b"data") + 4
    source.write_bytes(whole[:at] + b"\xff" * 8 + whole[at + 8 :])
    assert denoise_file(source, nal_db=0).destination.read_bytes() == whole


@pytest.mark.parametrize("subtype", ["ALAC_16", "ALAC_24"])
def test_alac_keeps_its_last_samples(tmp_path, subtype):
    source = tmp_path / "in.caf"
    soundfile.write(source, speech(channels=2), RATE, subtype)
    output = denoise_file(source, nal_db=0).destination
    assert soundfile.info(output).subtype == subtype
    np.testing.assert_array_equal(read(output), read(source))


def test_compressed_aiff_becomes_16_bit(tmp_path):
    source = write_media(tmp_path / "in.aiff", codec="adpcm_ima_qt")
    with pytest.warns(UnetFxWarning, match="its ADPCM IMA QT audio was written as PCM"):
        output = denoise_file(source, nal_db=0).destination
    np.testing.assert_array_equal(read(output), decoded(source))


def test_a_format_that_makes_no_sense_is_refused(tmp_path):
    source = write_noise(tmp_path / "in.aiff")
    source.write_bytes(source.read_bytes().replace(b"COMM", b"COMX"))
    with pytest.raises(FileError, match="damaged AIFF"):
        denoise_file(source)


def test_a_caf_whose_floats_have_unused_bits_is_refused(tmp_path):
    source = write_noise(tmp_path / "in.caf", subtype="FLOAT")
    content = bytearray(source.read_bytes())
    struct.pack_into(">I", content, content.index(b"lpcm") + 20, 31)
    source.write_bytes(content)
    with pytest.raises(FileError, match="format makes no sense"):
        denoise_file(source, tmp_path / "out.mov")
