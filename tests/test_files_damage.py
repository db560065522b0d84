"""Kinds of damage to compressed files and their tags, which fuzzing led to."""

import io
import struct
from contextlib import closing

import av
import numpy as np
import pytest
import soundfile
from audio_files import names_in
from media_files import PNG, RATE, decoded, frame_times_s, speech, write_media
from mutagen.flac import FLAC, Picture
from mutagen.id3 import ID3
from mutagen.ogg import OggPage
from test_files_matroska import element, tag

from unet_fx import FileError, UnetFxWarning, denoise_file
from unet_fx.files.seekable import SeekableAudio
from unet_fx.files.tags.metadata import MAX_TIME_S

FRAMES = 6_000
TOO_DEEP = 1_200


def small(path, codec, **more):
    return write_media(path, speech(FRAMES), codec=codec, **more)


def overwrite(path, mark, offset, new):
    """Put `new` at `offset` from the end of the first `mark`."""
    content = path.read_bytes()
    at = content.index(mark) + len(mark) + offset
    path.write_bytes(content[:at] + new + content[at + len(new) :])
    return path


def pages_of(path):
    file, pages = io.BytesIO(path.read_bytes()), []
    while file.tell() < path.stat().st_size:
        pages.append(OggPage(file))
    return pages


@pytest.mark.parametrize("frames", [1, 100, 256, 2_304, 2_500])
def test_vorbis_that_fits_one_page_keeps_its_length_in_matroska(tmp_path, frames):
    soundfile.write(tmp_path / "in.ogg", speech(frames, rate=8_000), 8_000)
    output = denoise_file(tmp_path / "in.ogg", tmp_path / "out.webm", nal_db=0).destination
    assert len(decoded(output)) == frames
    with av.open(output) as container:
        assert container.duration / av.time_base == pytest.approx(frames / 8_000, abs=0.04)


@pytest.mark.parametrize("codec", ["libopus", "vorbis"])
def test_an_ogg_link_with_a_damaged_start_is_reported(tmp_path, codec):
    """To FFmpeg, it is a stream that begins midway."""
    source = tmp_path / "in.ogg"
    soundfile.write(source, speech(FRAMES), RATE) if codec == "vorbis" else small(source, codec)
    link = pages_of(source)
    for page in link:
        page.serial ^= 1
    link[0].serial ^= 2
    link[0].position = 1 << 34
    source.write_bytes(source.read_bytes() + b"".join(page.write() for page in link))
    with pytest.warns(UnetFxWarning, match="the file is damaged"):
        assert denoise_file(source, tmp_path / "out.wav").frames >= FRAMES


def test_an_ogg_page_with_no_tags_where_they_belong_is_refused(tmp_path):
    source = small(tmp_path / "in.ogg", "flac")
    pages = pages_of(source)
    pages[1].packets = []
    source.write_bytes(b"".join(page.write() for page in pages))
    with pytest.raises(FileError, match="its tags cannot be read"):
        denoise_file(source)
    assert names_in(tmp_path) == ["in.ogg"]


@pytest.mark.parametrize("name", ["out.mp3", "out.flac"])
def test_id3_chapters_nested_without_end_are_left_out(tmp_path, name):
    source, frame = small(tmp_path / "in.mp3", "mp3", options={"id3v2_version": "0"}), b""
    for _ in range(TOO_DEEP):
        frame = b"CHAP" + (18 + len(frame)).to_bytes(4) + b"\0\0c\0" + bytes(16) + frame
    size = bytes(len(frame) >> shift & 0x7F for shift in (21, 14, 7, 0))
    source.write_bytes(b"ID3\3\0\0" + size + frame + source.read_bytes())
    with pytest.warns(UnetFxWarning, match="not kept in .*: damaged ID3 tag$"):
        assert denoise_file(source, tmp_path / name).frames == FRAMES


def test_mp4_boxes_nested_without_end_do_not_stop_a_conversion(tmp_path):
    source, box = small(tmp_path / "in.m4a", "alac", tags={"title": "Talk"}), b""
    for _ in range(TOO_DEEP):
        box = (12 + len(box)).to_bytes(4) + b"meta" + bytes(4) + box
    source.write_bytes(source.read_bytes() + box)
    with pytest.warns(UnetFxWarning, match="not kept in FLAC: the camera's notes$"):
        assert FLAC(denoise_file(source, tmp_path / "out.flac").destination)["title"] == ["Talk"]


@pytest.mark.parametrize("fields", [{"type": 999}, {"mime": "image/録"}, {"mime": "a\0b"}, {"desc": "a\0b"}])
def test_a_picture_survives_labels_that_id3_cannot_hold(tmp_path, fields):
    flac, picture = FLAC(small(tmp_path / "in.flac", "flac")), Picture()
    vars(picture).update(fields, data=PNG)
    flac.add_picture(picture)
    flac.save()
    [kept] = ID3(denoise_file(flac.filename, tmp_path / "out.mp3").destination).getall("APIC")
    assert kept.data == PNG


@pytest.mark.parametrize("hours", ["9999", "9" * 400])
def test_a_comment_with_an_impossible_time_stays_text(tmp_path, hours):
    flac = FLAC(small(tmp_path / "in.flac", "flac"))
    flac["chapter001"] = f"{hours}:00:00"
    flac.save()
    tags = ID3(denoise_file(flac.filename, tmp_path / "out.mp3").destination)
    assert tags["TXXX:chapter001"] == f"{hours}:00:00"


def test_a_chapter_at_an_impossible_time_keeps_its_title(tmp_path):
    source = small(tmp_path / "in.mka", "flac", chapters=[(0, "One"), (10**7, "Two")])
    chapters = ID3(denoise_file(source, tmp_path / "out.mp3").destination).getall("CHAP")
    found = sorted((chapter.start_time, chapter.sub_frames["TIT2"]) for chapter in chapters)
    assert found == [(0, "One"), (1000 * MAX_TIME_S, "Two")]


def test_an_impossible_length_is_not_believed(tmp_path):
    source = small(tmp_path / "in.mka", "flac")
    source.write_bytes(source.read_bytes().replace(b"DURATION", b"ANYTHING"))
    overwrite(source, b"\x44\x89\x88", 0, struct.pack(">d", 1e15))
    with closing(SeekableAudio(source)) as audio:
        assert audio.duration_s < 10


def test_sound_at_impossible_times_is_not_lost(tmp_path):
    """With one tick a second, the encoder's delay puts the start minutes before zero."""
    source = small(tmp_path / "in.mp4", "ac3")
    overwrite(source, b"mdhd", 12, (1).to_bytes(4))
    with pytest.warns(UnetFxWarning, match="cut short"):
        result = denoise_file(source)
    assert len(decoded(result.destination)) >= result.frames > 0


@pytest.mark.parametrize("times", [{"start_s": 10**11}, {"gap_s": 10**7}])
def test_impossible_times_are_not_followed(tmp_path, times):
    source = write_media(tmp_path / "in.mka", codec="flac", **times)
    with pytest.warns(UnetFxWarning, match="damaged times, which were not followed"):
        result = denoise_file(source)
    assert frame_times_s(result.destination)[-1] < 1


def test_joined_matroska_files_are_timed_as_one(tmp_path):
    source = write_media(tmp_path / "in.mka", codec="flac")
    source.write_bytes(source.read_bytes() * 2)
    result = denoise_file(source)
    assert result.frames == 2 * 24_007
    np.testing.assert_allclose(np.diff(frame_times_s(result.destination)), 0.096, atol=0.002)


def test_joined_files_of_different_depths_are_refused_as_such(tmp_path):
    source = tmp_path / "in.ogg"
    source.write_bytes(b"".join(small(source, "flac", format=each).read_bytes() for each in ("s16", "s32")))
    with pytest.raises(FileError, match=r"changes its bit depth after 0\.1 s"):
        denoise_file(source)


@pytest.mark.parametrize("flags", ["faststart", "frag_keyframe+empty_moov"])
def test_joined_mp4_files_are_refused_since_only_the_first_could_be_read(tmp_path, flags):
    source = small(tmp_path / "in.m4a", "aac", options={"movflags": flags})
    source.write_bytes(source.read_bytes() * 2)
    with pytest.raises(FileError, match="joined end to end"):
        denoise_file(source)


def test_a_matroska_tag_that_has_swallowed_audio_is_not_copied(tmp_path):
    source = small(tmp_path / "in.mka", "flac", options={"live": "1"})
    head, mark, audio = source.read_bytes().partition(bytes.fromhex("1f43b675"))
    tags = element("1254c367", tag(50, b"ARTIST", b"One"), element("7373", mark + audio))
    source.write_bytes(head + tags + mark + audio)
    with pytest.warns(UnetFxWarning, match="not kept in Matroska: damaged tags$"):
        output = denoise_file(source).destination.read_bytes()
    assert (audio in output, tag(50, b"ARTIST", b"One") in output) == (False, True)


def test_a_track_of_an_ogg_chain_is_judged_by_the_part_that_is_read(tmp_path):
    source = write_media(tmp_path / "in.ogg", speech(FRAMES), speech(FRAMES), codec="libopus")
    pages = pages_of(source)
    pages[-1].packets.append(pages[0].write())  # It passes for a new link, amid the second track's only page.
    source.write_bytes(b"".join(page.write() for page in pages))
    with pytest.raises(FileError, match="is damaged"):
        denoise_file(source, tmp_path / "out.mka")


@pytest.mark.parametrize("read", [denoise_file, SeekableAudio])
def test_an_absurd_count_of_packets_is_refused_before_it_takes_memory(tmp_path, read):
    source = overwrite(small(tmp_path / "in.mp4", "ac3"), b"stsz", 8, (1 << 24).to_bytes(4))
    with pytest.raises(FileError, match="lists more packets than the file could hold"):
        read(source)


def test_an_absurd_count_of_packets_in_a_fragment_is_refused(tmp_path):
    source = small(tmp_path / "in.mp4", "ac3", options={"movflags": "delay_moov+frag_keyframe"})
    with pytest.raises(FileError, match="lists more packets than the file could hold"):
        denoise_file(overwrite(source, b"trun", 4, (1 << 24).to_bytes(4)))


def test_a_cut_movie_may_state_more_samples_than_it_has_bytes(tmp_path):
    source = write_media(
        tmp_path / "in.mov", speech(RATE), codec="pcm_s16le", options={"movflags": "faststart"}
    )
    source.write_bytes(source.read_bytes()[: RATE // 2])
    with pytest.warns(UnetFxWarning, match="cut short"):
        assert denoise_file(source).frames > RATE // 5


def test_a_gap_too_long_for_mp4_is_refused_and_not_collapsed(tmp_path):
    source = write_media(tmp_path / "in.mkv", codec="flac", gap_s=13 * 3600)
    with pytest.raises(FileError, match="would spoil its sound in MP4"):
        denoise_file(source, tmp_path / "out.mp4")
    assert names_in(tmp_path) == ["in.mkv"]


def test_a_tag_that_would_mark_the_sound_as_chapters_is_refused(tmp_path):
    source = write_media(tmp_path / "in.mp4", speech(FRAMES), video=True, tags={"title": "x" * 20})
    reference = struct.pack(
        ">I4sI4sI", 20, b"tref", 12, b"chap", 1
    )  # The picture, whose place the sound takes.
    overwrite(source, b"\xa9nam", -8, reference + struct.pack(">I4s", 24, b"free"))
    with pytest.raises(FileError, match="would spoil its sound"):
        denoise_file(source, tmp_path / "out.m4a")


def test_a_video_whose_sound_would_all_be_hidden_by_mp4_is_refused(tmp_path):
    sound = speech(1, rate=8_000)  # All the rest is the codec's delay.
    source = write_media(tmp_path / "in.mkv", sound, codec="libmp3lame", rate=8_000, video=True)
    with pytest.raises(FileError, match="would spoil its sound"):
        denoise_file(source, tmp_path / "out.mp4")
