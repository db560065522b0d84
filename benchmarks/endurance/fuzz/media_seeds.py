"""Small files that between them hold everything that our readers of compressed formats look at."""

import base64
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import mutagen
import soundfile
from media_files import CHAPTERS, PNG, speech, write_media
from mutagen import flac, id3
from mutagen.apev2 import APEv2
from mutagen.mp4 import MP4Cover
from test_files_flac import verbatim_flac
from test_files_matroska import EDITIONS, TAGS, element
from test_files_video import remux

RATE = 8_000
FRAMES = 2_500
LONG_FRAMES = 8_000  # Enough to be sought in.
TEXTS = {"title": "Café", "artist": "One", "date": "2020-01-02", "track": "3/9", "lyrics": "la"}
CREATED = {"creation_time": "2024-05-06T07:08:09.000000Z"}
EXPERIMENTAL = {"strict": "experimental"}


def write_seeds(folder: Path) -> Iterator[Path]:
    for write in (_flac, _ogg, _mp3, _mp4, _matroska):
        yield from write(folder)


def _media(path: Path, codec: str, *channels: int, frames: int = FRAMES, rate: int = RATE, **more) -> Path:
    """A track for each count of channels."""
    tracks = [speech(frames, count, rate) for count in channels or [1]]
    return write_media(path, *tracks, codec=codec, rate=rate, **{"bit_rate": 8_000, **more})


def _append(path: Path, more: bytes) -> Path:
    path.write_bytes(path.read_bytes() + more)
    return path


def _cover() -> flac.Picture:
    cover = flac.Picture()
    cover.data, cover.mime, cover.type, cover.desc = PNG, "image/png", 3, "cover"
    return cover


def _with_comments(path: Path) -> Path:
    file = mutagen.File(path)
    if file.tags is None:
        file.add_tags()
    file.update(TEXTS, chapter001="00:00:00.100", chapter001name="One", artist=["One", "Two"])
    file["metadata_block_picture"] = base64.b64encode(_cover().write()).decode()
    file.save(padding=lambda _: 0)
    return path


def _with_id3(path: Path, version: int, v1: int = 0) -> Path:
    tag = id3.ID3()
    title, cover = id3.TIT2(3, "Café"), id3.APIC(0, "image/png", 3, "cover", PNG)
    for frame in (
        *(title, cover, id3.TDRC(0, "2020-01-02"), id3.TCON(0, "(17)"), id3.TRCK(0, "3/9")),
        *(id3.TXXX(1, "mood", ["a", "b"]), id3.COMM(0, "eng", "iTunSMPB", "0"), id3.USLT(0, "eng", "", "la")),
        *(id3.PRIV("maker", b"\1"), id3.POPM("me", 1, 2), id3.RVA2("track", 1, -3, 0.5), id3.WOAR("page")),
        id3.SYLT(0, "eng", 2, 1, "", [("la", 10)]),
        id3.CHAP("one", 0, 100, sub_frames=[title, cover]),
        id3.CTOC("toc", 3, ["one"], [title]),
    ):
        tag.add(frame)
    tag.save(path, v1=v1, v2_version=version, padding=lambda _: 4)
    return path


def _flac(folder: Path) -> Iterator[Path]:
    for subtype, channels in (("PCM_16", 1), ("PCM_24", 3)):
        soundfile.write(path := folder / "in.flac", speech(200, channels, RATE), RATE, subtype)
        file = flac.FLAC(_with_comments(path))
        file["waveformatextensible_channel_mask"] = "0x0103"
        file.add_picture(_cover())
        file.seektable, file.cuesheet = flac.SeekTable(None), flac.CueSheet(None)
        file.seektable.seekpoints = [flac.SeekPoint(0, 0, 200)]
        file.cuesheet.tracks = [flac.CueSheetTrack(1, 0)]
        application = flac.MetadataBlock(b"demo")
        application.code = 2
        file.metadata_blocks += [file.seektable, file.cuesheet, application]
        file.info.md5_signature *= channels == 1
        file.save(padding=lambda _: 4)
        yield path
    yield _with_id3(path, 3, v1=2)
    path.write_bytes(verbatim_flac(list(range(100)), 12))
    yield path
    deep = {"bits_per_raw_sample": "32", **EXPERIMENTAL}
    yield _with_comments(_media(path, "flac", frames=200, format="s32", encoder_options=deep))


def _ogg(folder: Path) -> Iterator[Path]:
    path, paged = folder / "in.ogg", {"page_duration": "100000"}
    yield _with_comments(_media(path, "libopus", frames=LONG_FRAMES, options=paged))
    yield _append(path, _media(folder / "link.ogg", "libopus").read_bytes())
    yield _media(path, "libopus", 6, layout="5.1", frames=500, bit_rate=48_000)
    yield _media(path, "libopus", 1, 2, tags=TEXTS)
    yield _with_comments(_media(path, "flac", frames=700))
    soundfile.write(path, speech(FRAMES, 1, RATE), RATE, "VORBIS")
    yield remux(path, folder / "vorbis.webm", lambda _: None)
    link = path.read_bytes()
    yield _with_comments(path)
    yield _append(path, link)


def _mp3(folder: Path) -> Iterator[Path]:
    path = folder / "in.mp3"
    yield _with_id3(_media(path, "mp3", frames=LONG_FRAMES), 4)
    ape = APEv2()
    ape["Title"] = "Café"
    ape.save(_media(path, "mp3", 2, rate=44_100, bit_rate=64_000, encoder_options={"abr": "1"}))
    yield _with_id3(path, 3, v1=2)
    yield _append(path, path.read_bytes())
    bare = _media(path, "mp3", options={"id3v2_version": "0", "write_xing": "0"}).read_bytes()
    yield path
    frames = b"TT2\0\0\4\0Old" + b"TYE\0\0\5\x001999" + b"PIC\0\0\7\0PNG\3\0\1"
    path.write_bytes(b"ID3\2\0\0" + len(frames).to_bytes(4) + frames + bare)
    yield path


def _mp4(folder: Path) -> Iterator[Path]:
    path, movie = folder / "in.m4a", folder / "in.mov"
    file = mutagen.File(_media(path, "aac", tags=TEXTS, options={"use_editlist": "0"}))
    file.update({"©ART": ["One", "Two"], "©wrk": ["Suite"], "stik": [2], "cpil": True, "tmpo": [90]})
    file["covr"] = [MP4Cover(PNG, MP4Cover.FORMAT_PNG)]
    file["----:com.apple.iTunes:iTunSMPB"] = f" 00000000 00000400 00000100 {FRAMES:016X}".encode()
    file.save(padding=lambda _: 0)
    yield path
    yield _media(path, "aac", frames=LONG_FRAMES, chapters=CHAPTERS, options={"brand": "M4B "})
    yield _media(path, "alac", 2, frames=300, options={"movflags": "faststart"})
    path = folder / "in.mp4"
    _media(path, "aac", 1, 2, video=True, start_s=0.3, tags=TEXTS | CREATED, chapters=CHAPTERS)
    yield _append(path, b"\0\0\0\x20uuid" + bytes(range(16)) + b"<marks/>" + b"\0\0\0\x0cmeta\0\0\0\0")
    yield _media(path, "libopus", video=True, options={"movflags": "frag_keyframe+empty_moov"})
    yield _media(path, "ac3", 2, rate=32_000, bit_rate=32_000)
    own_tags = {"movflags": "use_metadata_tags"}
    tags = {"timecode": "01:00:00:00", "com.apple.quicktime.make": "Maker"}
    yield _media(movie, "pcm_s24le", frames=300, video=True, tags=tags, options=own_tags)
    yield _media(movie, "pcm_mulaw", 6, layout="5.1", frames=200, tags=TEXTS)


def _matroska(folder: Path) -> Iterator[Path]:
    def add_extras(output: av.container.OutputContainer) -> list[av.Packet]:
        subtitle = av.Packet(b"Hello")
        subtitle.stream, subtitle.time_base = output.add_mux_stream("subrip"), Fraction(1, 1000)
        subtitle.pts, subtitle.dts, subtitle.duration = 100, 100, 200
        output.add_attachment("font.ttf", "font/ttf", b"glyphs")
        output.add_attachment("cover.png", "image/png", PNG)
        return [subtitle]

    path = folder / "in.mkv"
    yield _media(path, "aac", 1, 2, video=True, start_s=0.3, tags=TEXTS | CREATED, chapters=CHAPTERS)
    yield remux(_media(folder / "plain.mkv", "mp3", video=True), path, add_extras)
    yield _media(folder / "in.webm", "libopus", frames=2 * LONG_FRAMES, gap_s=0.2, bit_rate=6_000)
    yield _media(path, "pcm_f32le", frames=200)
    yield _media(path, "mp2", rate=16_000, bit_rate=16_000)
    yield _media(path, "eac3", rate=32_000, bit_rate=32_000)
    _media(path, "flac", frames=700, tags={"title": "Show"}, options={"live": "1"})
    cluster, added = bytes.fromhex("1f43b675"), element("1043a770", EDITIONS) + element("1254c367", TAGS)
    path.write_bytes(path.read_bytes().replace(cluster, added + cluster, 1))
    yield path
