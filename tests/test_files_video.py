"""Videos: the sound is denoised, and everything else stays as it was."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest
import soundfile
from audio_files import names_in, read
from media_files import (
    CHAPTERS,
    PNG,
    RATE,
    assert_same_sound,
    copied_packets,
    decoded,
    described,
    frame_times_s,
    seen_by_ffmpeg,
    speech,
    write_media,
)

import unet_fx
from unet_fx import FileError, UnetFxWarning, denoise_file

CONTAINERS = [".mp4", ".mov", ".mkv"]


def remux(source, path, add):
    """`source` with whatever `add(output)` adds. That returns the packets of its streams."""
    with av.open(source) as original, av.open(path, "w") as output:
        copies = [output.add_stream_from_template(stream, opaque=True) for stream in original.streams]
        packets = add(output) or []
        for packet in original.demux():
            if packet.size:
                packet.stream = copies[packet.stream_index]
                packets.append(packet)
        output.mux(packets)
    return path


@pytest.mark.parametrize("suffix", CONTAINERS)
def test_each_track_is_denoised_and_the_rest_is_copied(tmp_path, suffix):
    tracks = speech(channels=2), speech(30_000)
    source = tmp_path / f"in{suffix}"
    write_media(source, *tracks, video=True, tags={"title": "Café"}, chapters=CHAPTERS, bit_rate=192_000)
    output = denoise_file(source, nal_db=9).destination
    for track in (0, 1):
        expected = unet_fx.denoise(decoded(source, track), RATE, axis=0, nal_db=9)
        assert_same_sound(decoded(output, track), expected, min_db=18)
    assert copied_packets(output) == copied_packets(source)
    tags, chapters, _ = seen_by_ffmpeg(output)
    assert (tags["title"], chapters) == ("Café", CHAPTERS)
    with av.open(output) as container:
        assert [stream.language for stream in container.streams.audio] == ["eng", "fra"]


@pytest.mark.parametrize("suffix", CONTAINERS)
@pytest.mark.parametrize("start_s", [0.03, 0.3])
def test_sound_that_starts_late_stays_in_step_however_often_it_is_denoised(tmp_path, suffix, start_s):
    source = write_media(tmp_path / f"in{suffix}", video=True, start_s=start_s)
    first = denoise_file(source, nal_db=0)
    second = denoise_file(first.destination, nal_db=0)
    assert second.frames == first.frames
    assert frame_times_s(second.destination)[0] == pytest.approx(frame_times_s(source)[0], abs=0.001)
    assert_same_sound(decoded(second.destination)[:24_000], decoded(source)[:24_000], min_db=9)


@pytest.mark.parametrize("offset_s", ["-1.3", "1700000000"])
def test_a_video_stays_in_step_wherever_its_clock_starts(tmp_path, offset_s):
    options = {"output_ts_offset": offset_s, "avoid_negative_ts": "disabled"}
    source = write_media(tmp_path / "in.mkv", codec="flac", video=True, options=options)
    result = denoise_file(source)
    before, after = (
        frame_times_s(path)[0] - copied_packets(path)[0][1] for path in (source, result.destination)
    )
    assert (after, result.notes) == (pytest.approx(before, abs=0.002), ())


def test_fragments_that_start_late_are_not_called_cut_short(tmp_path):
    options = {"output_ts_offset": "1000", "movflags": "frag_keyframe+delay_moov+frag_discont"}
    source = write_media(
        tmp_path / "in.mp4",
        video=True,
        options=options | {"use_editlist": "0", "avoid_negative_ts": "disabled"},
    )
    assert frame_times_s(source)[0] > 999
    assert denoise_file(source).notes == ()


def test_a_start_before_zero_is_not_cut_off_by_mp4(tmp_path):
    options = {"output_ts_offset": "-0.4", "avoid_negative_ts": "disabled"}
    video = write_media(tmp_path / "in.mkv", codec="flac", video=True, options=options)
    with pytest.raises(FileError, match=r"before 0:00.*write a \.mkv"):
        denoise_file(video, tmp_path / "video.mp4")


@pytest.mark.parametrize(("start_s", "gap_s"), [("-0.4", 0), ("-0.2", 0), ("-0.005", 1)])
def test_sound_alone_that_starts_before_zero_stays_whole_in_mp4(tmp_path, start_s, gap_s):
    options = {"output_ts_offset": start_s, "avoid_negative_ts": "disabled"}
    sound = write_media(tmp_path / "in.mkv", codec="flac", gap_s=gap_s, options=options)
    output = denoise_file(sound, tmp_path / "out.mp4").destination
    assert len(decoded(output)) >= len(decoded(sound))
    assert frame_times_s(output)[-1] == pytest.approx(0.5 + gap_s, abs=0.03)


def test_a_gap_in_the_sound_stays_where_it_was(tmp_path):
    source = write_media(tmp_path / "in.mkv", codec="libopus", video=True, gap_s=0.2)
    output = denoise_file(source).destination
    np.testing.assert_allclose(frame_times_s(output), frame_times_s(source), atol=0.002)
    with pytest.warns(UnetFxWarning, match="video track|gaps"):
        assert "its sound has gaps" in denoise_file(source, tmp_path / "out.wav").notes[1]


@pytest.mark.parametrize("gap_s", [0.1, 2, -0.05])
def test_pcm_in_mov_stays_in_step_across_a_gap_or_an_overlap(tmp_path, gap_s):
    source = write_media(tmp_path / "in.mkv", codec="flac", video=True, gap_s=gap_s)
    with pytest.warns(UnetFxWarning, match="filled with silence" if gap_s > 0 else "was cut there"):
        output = denoise_file(source, tmp_path / "out.mov", nal_db=0).destination
    before, after = np.split(decoded(source), [3 * 4_608])  # FLAC's first packet past 9,600 frames.
    gap = round(gap_s * RATE)
    expected = np.concatenate([before, np.zeros((max(gap, 0), 1)), after[max(-gap, 0) :]])
    np.testing.assert_allclose(decoded(output), expected, atol=1e-4)


def test_pcm_in_mov_is_not_cut_for_jitter(tmp_path):
    steady = write_media(tmp_path / "steady.mkv", speech(4 * RATE), codec="flac", video=True)
    with av.open(steady) as original, av.open(tmp_path / "in.mkv", "w") as output:
        streams = [output.add_stream_from_template(stream) for stream in original.streams]
        for number, packet in enumerate(each for each in original.demux() if each.size):
            if packet.stream.type == "audio" and number in (9, 19, 29):
                packet.pts = packet.dts = packet.pts + 40
            packet.stream = streams[packet.stream.index]
            output.mux(packet)
    assert np.diff(frame_times_s(tmp_path / "in.mkv")).max() > 0.13
    result = denoise_file(tmp_path / "in.mkv", tmp_path / "out.mov", nal_db=0)
    np.testing.assert_allclose(decoded(result.destination), decoded(steady), atol=1e-4)


def test_pcm_in_mov_is_not_filled_with_hours_of_silence(tmp_path):
    source = write_media(tmp_path / "in.mkv", codec="flac", video=True, gap_s=3 * 3600)
    with pytest.raises(FileError, match="jump too far"):
        denoise_file(source, tmp_path / "out.mov")


def test_a_late_start_is_reported_only_where_it_is_lost(tmp_path):
    source = write_media(tmp_path / "in.mov", codec="pcm_s16le", video=True, start_s=0.3)
    with pytest.warns(UnetFxWarning, match="video track|starts where"):
        notes = denoise_file(source, tmp_path / "out.wav").notes
    assert "the output starts where its sound does, at 0.300 s" in notes


def test_a_gap_in_vorbis_is_kept_and_so_is_not_reported(tmp_path):
    vorbis = {"codec": "vorbis", "encoder_options": {"strict": "experimental"}}
    source = write_media(tmp_path / "in.mkv", speech(channels=2), video=True, gap_s=0.2, **vorbis)
    result = denoise_file(source)
    assert (result.notes, np.diff(frame_times_s(result.destination)).max() > 0.19) == ((), True)


@pytest.mark.parametrize(
    ("name", "codec", "output", "expected"),
    [
        ("in.mov", "pcm_s16le", "out.m4a", "aac"),
        ("in.mp4", "pcm_s16be", "out.m4a", "aac"),
        ("in.mp4", "flac", "out.mov", "pcm_s16be"),
        ("in.mp4", "flac", "out.mp4", "flac"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*(audio was written as|1 video track)")
def test_a_conversion_takes_a_codec_that_belongs_in_its_target(tmp_path, name, codec, output, expected):
    source = write_media(tmp_path / name, codec=codec, video=True)
    assert described(denoise_file(source, tmp_path / output).destination)[1] == expected


@pytest.mark.parametrize(("suffix", "key"), [(".mp4", "name"), (".mkv", "title")])
def test_a_track_keeps_its_name(tmp_path, suffix, key):
    def add(output):
        output.streams[0].metadata["title"] = "Lavalier"

    source = remux(write_media(tmp_path / "plain.mp4"), tmp_path / "in.mp4", add)
    with av.open(denoise_file(source, tmp_path / f"out{suffix}").destination) as container:
        assert container.streams[0].metadata[key] == "Lavalier"


def edited(tmp_path, *spans_s):
    """A second of picture with one key frame, of which an edit list shows these (start, end) spans."""

    def add(output):
        video = output.add_stream("mpeg4", 10, width=32, height=16)
        frames = [av.VideoFrame.from_ndarray(np.zeros((16, 32, 3), np.uint8)) for _ in range(10)]
        return [packet for frame in [*frames, None] for packet in video.encode(frame)]

    source = remux(write_media(tmp_path / "plain.mp4"), tmp_path / "in.mp4", add)
    content = bytearray(source.read_bytes())
    edits = [struct.pack(">IiI", round(1_000 * (b - a)), round(10_240 * a), 1 << 16) for a, b in spans_s]
    count_at = content.rindex(b"elst") + 8
    content[count_at : count_at + 16] = len(edits).to_bytes(4) + b"".join(edits)
    for name in (b"moov", b"trak", b"edts", b"elst"):
        size_at = content.rindex(name) - 4
        size = int.from_bytes(content[size_at : size_at + 4]) + 12 * (len(edits) - 1)
        content[size_at : size_at + 4] = size.to_bytes(4)
    source.write_bytes(content)
    return source


def test_picture_that_a_trim_hid_is_reported_where_it_shows_again(tmp_path):
    source = edited(tmp_path, (0.3, 1))
    assert copied_packets(denoise_file(source).destination) == copied_packets(source)
    with pytest.warns(UnetFxWarning, match=r"0\.3 s of picture that had been trimmed away"):
        denoise_file(source, tmp_path / "out.mkv")
    with pytest.warns(UnetFxWarning, match=r"0\.4 s of picture that had been trimmed away"):
        denoise_file(edited(tmp_path, (0, 0.6)), tmp_path / "out.mp4")


def test_a_cut_in_the_middle_of_the_picture_is_refused_in_words(tmp_path):
    with pytest.raises(FileError, match="its picture has cuts"):
        denoise_file(edited(tmp_path, (0, 0.2), (0.6, 1)))


def test_a_stretch_to_keep_is_in_the_videos_time(tmp_path):
    source = write_media(tmp_path / "in.mov", speech(RATE), codec="pcm_s16le", video=True, start_s=0.5)
    same = decoded(denoise_file(source, keep=["0-0.2", "1-1.25"]).destination) == decoded(source)
    assert same[RATE // 2 : 3 * RATE // 4].all()
    assert same[: RATE // 4].mean() < 0.5


def test_vorbis_stays_vorbis_in_matroska(tmp_path):
    soundfile.write(tmp_path / "in.ogg", speech(channels=2), RATE)
    source = remux(tmp_path / "in.ogg", tmp_path / "in.webm", lambda _: None)
    output = denoise_file(source, nal_db=0).destination
    assert described(output) == described(source)
    assert_same_sound(decoded(output)[:23_000], decoded(source)[:23_000])


def test_matroska_keeps_subtitles_fonts_and_covers(tmp_path):
    def add(output):
        subtitle = av.Packet(b"Hello")
        subtitle.stream, subtitle.time_base = output.add_mux_stream("subrip"), Fraction(1, 1000)
        subtitle.pts, subtitle.dts, subtitle.duration = 100, 100, 200
        output.add_attachment("font.ttf", "font/ttf", b"glyphs")
        output.add_attachment("small_cover.png", "image/png", PNG)
        return [subtitle]

    source = remux(write_media(tmp_path / "plain.mkv", video=True), tmp_path / "in.mkv", add)
    output = denoise_file(source).destination
    assert copied_packets(output, "subtitles") == [(b"Hello", 0.1)]
    assert PNG in seen_by_ffmpeg(output)[2]
    with av.open(output) as container:
        assert {stream.metadata.get("filename") for stream in container.streams} >= {
            "font.ttf",
            "small_cover.png",
        }
    with pytest.warns(UnetFxWarning, match="not kept in MP4: 1 subtitle track, 1 attachment$"):
        assert copied_packets(denoise_file(source, tmp_path / "out.mp4").destination) == copied_packets(
            source
        )


def test_a_phones_own_tags_are_kept(tmp_path):
    tags = {
        "com.apple.quicktime.location.ISO6709": "+48.85+002.35/",
        "creation_time": "2024-05-06T07:08:09.000000Z",
    }
    source = write_media(
        tmp_path / "in.mov", video=True, tags=tags, options={"movflags": "use_metadata_tags"}
    )
    with av.open(source) as before, av.open(denoise_file(source).destination) as after:
        assert after.metadata == before.metadata
        assert set(tags) <= set(after.metadata)
    assert denoise_file(source, tmp_path / "out.mkv").notes == ()


def test_xmp_is_kept_and_a_box_that_cannot_move_is_named(tmp_path):
    source = write_media(tmp_path / "in.mp4", video=True)
    xmp = b"\0\0\0\x20uuid" + bytes(range(16)) + b"<marks/>"
    source.write_bytes(source.read_bytes() + xmp + b"\0\0\0\x0cmeta\0\0\0\0")
    with pytest.warns(UnetFxWarning, match="not kept in MP4: the camera's notes$"):
        assert denoise_file(source).destination.read_bytes().endswith(xmp)
    with pytest.warns(UnetFxWarning, match="not kept in Matroska: XMP or a maker's notes, the camera's"):
        denoise_file(source, tmp_path / "out.mkv")


def test_prores_keeps_its_kind_and_timecode(tmp_path):
    with av.open(tmp_path / "in.mov", "w") as output:
        video = output.add_stream("prores", 25, {"profile": "3"}, width=32, height=16, pix_fmt="yuv422p10le")
        video.metadata["timecode"] = "01:00:00:00"
        audio = output.add_stream("pcm_s16le", RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(speech().T, "flt", "mono")
        frame.sample_rate = RATE
        output.mux(video.encode(av.VideoFrame(32, 16, "yuv422p10le")) + video.encode() + audio.encode(frame))
    with av.open(denoise_file(tmp_path / "in.mov").destination) as container:
        video = container.streams.video[0]
        assert (video.codec_context.codec_tag, video.metadata["timecode"]) == ("apch", "01:00:00:00")


def test_a_container_of_one_track_takes_the_first_and_names_the_rest(tmp_path):
    source = write_media(tmp_path / "in.mkv", speech(), speech(channels=2), codec="flac", video=True)
    with pytest.warns(UnetFxWarning, match="not kept in FLAC: 1 video track, 1 audio track$"):
        output = denoise_file(source, tmp_path / "out.flac", nal_db=0).destination
    np.testing.assert_array_equal(read(output), decoded(source))


def test_a_picture_that_only_the_muxer_objects_to_is_refused_in_words(tmp_path):
    def add(output):
        video = output.add_stream("libvpx-vp9", 10, width=32, height=16)
        return video.encode(av.VideoFrame(32, 16, "yuv420p")) + video.encode()

    source = remux(write_media(tmp_path / "plain.webm", codec="libopus"), tmp_path / "in.webm", add)
    with pytest.raises(FileError, match=r"cannot be put in MOV; write a \.mkv file"):
        denoise_file(source, tmp_path / "out.mov")


def test_a_picture_is_never_dropped_from_a_video(tmp_path):
    with pytest.raises(FileError, match="picture cannot be copied into WebM"):
        denoise_file(write_media(tmp_path / "in.mp4", video=True), tmp_path / "out.webm")
    assert names_in(tmp_path) == ["in.mp4"]
