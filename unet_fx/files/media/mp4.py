"""m4a, MP4 and MOV files."""
# mypy: allow-untyped-calls

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

import av
import mutagen
from av.container import InputContainer
from mutagen.mp4 import MP4, MP4Cover

from unet_fx.errors import FileError
from unet_fx.files.failures import mutagen_errors
from unet_fx.files.media import demuxing, mp4_boxes
from unet_fx.files.media import metadata as ffmpeg_metadata
from unet_fx.files.media.reader import MediaRecording, decoded_frames
from unet_fx.files.media.targets import M4A, MOV, Target
from unet_fx.files.media.writer import MAX_CODEC_DELAY_S, Muxing, mux, note_losses
from unet_fx.files.recording import Denoised, Recording, Report
from unet_fx.files.tags.metadata import Metadata

_COVER_FORMATS = {"image/jpeg": MP4Cover.FORMAT_JPEG, "image/png": MP4Cover.FORMAT_PNG}
_AUDIO_BRANDS = (b"M4A ", b"M4B ")
# These reach the common metadata in another form, or describe the old encoding.
_RESPELLED_TAGS = ("covr", "trkn", "disk", "©too", "iTunSMPB")


class Mp4Recording(MediaRecording):
    def __init__(self, file: BinaryIO, report: Report) -> None:
        mp4_boxes.check_packet_counts(file)
        super().__init__(file, "mov", report)
        if mp4_boxes.is_joined(file):  # FFmpeg would read only the first.
            raise FileError("holds several recordings joined end to end; split them first")
        self.brand = mp4_boxes.brand(file)
        self.is_quicktime = self.brand in (b"qt  ", b"")

    def metadata(self) -> Metadata:
        metadata = super().metadata()
        metadata.untranslatable = [
            *_unseen_by_ffmpeg(self.file, metadata),
            *["XMP or a maker's notes"] * bool(mp4_boxes.extensions(self.file)),
            *_immovable(self.file),
        ]
        return metadata

    def _read_stated_end_s(self, container: InputContainer, stream: av.AudioStream) -> float | None:
        if not stream.duration or not stream.time_base:
            return None
        if gapless := re.match(r" ?\w{8} \w{8} \w{8} ([0-9A-F]{16})", container.metadata.get("iTunSMPB", "")):
            return int(gapless[1], 16) / self.sample_rate
        start = (stream.start_time or 0) if stream.frames else 0  # Fragments' duration counts from zero.
        return float((start + stream.duration) * stream.time_base)

    def _padding_frames(self, last: av.AudioFrame) -> int:
        """MP4 states where lossy audio ends within its last packet, and FFmpeg decodes past that."""
        if self.is_lossless or not self._stated_end_s:
            return 0
        excess_frames = round((self.timing.end_s - self._stated_end_s) * self.sample_rate)
        if self.start_s and last.duration and last.time_base:
            # FFmpeg overstates the end of a track that starts late, but not its last packet's duration.
            used_frames = round(last.duration * last.time_base * self.sample_rate)
            excess_frames = max(excess_frames, last.samples - used_frames)
        return excess_frames if 0 < excess_frames < last.samples else 0


def read(file: BinaryIO, report: Report) -> Recording:
    return Mp4Recording(file, report)


def write(target: Target, file: BinaryIO, source: Recording, denoised: Denoised, report: Report) -> None:
    metadata = source.metadata()
    # At FFmpeg's own time scale, the audio's length would be rounded to a millisecond.
    muxing = Muxing(target, metadata, {"movie_timescale": str(source.sample_rate)})
    is_mp4 = isinstance(source, Mp4Recording)
    if is_mp4:
        metadata.untranslatable = _immovable(source.file)  # The rest is copied as boxes.
    if not is_mp4 or mp4_boxes.has_index_first(source.file):
        muxing.options["movflags"] = "+faststart"
    if brand := _audio_brand(target, source):
        muxing.options["brand"] = brand
    user_data = mp4_boxes.user_data(source.file) if is_mp4 else b""
    if user_data:
        # A long comment makes room for the source's own boxes, of which FFmpeg would write only a part.
        kept_outside = [tag for tag in metadata.tags if tag[0] in ("creation_time", "timecode")]
        muxing.metadata = replace(metadata, tags=[*kept_outside, ("comment", " " * len(user_data))])
    mux(file, muxing, source, denoised, report)
    if is_mp4:
        file.write(mp4_boxes.extensions(source.file))
    for number, index in enumerate(sorted(muxing.starts)):
        mp4_boxes.hide_priming(file, number, muxing.starts[index])
    if user_data:
        mp4_boxes.replace_user_data(file, user_data)
    elif not is_mp4 and target is not MOV:
        _add_what_ffmpeg_left_out(file, metadata)
    _check_sound_is_whole(file, muxing)
    note_losses(file, target, source, metadata, report)


def _check_sound_is_whole(file: BinaryIO, muxing: Muxing) -> None:
    """The muxer collapses a gap of half a day and hides sound before 0:00, and a tag can hide a track."""
    file.flush()
    with demuxing.opened(file, "mov") as written:
        tracks = written.streams.audio
        ends_s = {
            track.index: ((track.start_time or 0) + (track.duration or 0)) * (track.time_base or 0)
            for track in tracks
        }
        is_whole = all(
            index in ends_s and end_s > 0 and ends_s[index] >= end_s - MAX_CODEC_DELAY_S
            for index, end_s in muxing.ends_s.items()
        )
        if not is_whole or next(decoded_frames(written, tracks[0]), None) is None:
            raise FileError(
                f"its times or tags would spoil its sound in {muxing.target.name}; write a .mkv or .wav file"
            )


def _immovable(file: BinaryIO) -> list[str]:
    return ["the camera's notes"] * mp4_boxes.has_items(file)


def _unseen_by_ffmpeg(file: BinaryIO, seen: Metadata) -> Iterator[str]:
    """It skips the tags that it does not know, and reads one value of the others."""
    file.seek(0)
    try:
        with mutagen_errors():
            tags: Any = MP4(file).tags or {}
    except mutagen.MutagenError:
        return
    seen_values = {value for _, value in seen.tags}
    for key, values in tags.items():
        name = key.rpartition(":")[2]
        is_numbered = not name.isprintable()  # QuickTime's own tags, all of which FFmpeg reads.
        if name in _RESPELLED_TAGS or is_numbered or not isinstance(values, list):
            continue
        texts = {each.decode(errors="replace") if isinstance(each, bytes) else str(each) for each in values}
        if unseen := texts - {"", *seen_values}:
            yield f"tag {name}" if unseen == texts else f"all but one value of tag {name}"


def _audio_brand(target: Target, source: Recording) -> str | None:
    """The mark by which players tell music and audiobooks from videos."""
    if isinstance(source, Mp4Recording) and source.brand in _AUDIO_BRANDS and target is not MOV:
        return source.brand.decode()
    return _AUDIO_BRANDS[0].decode() if target is M4A else None


def _add_what_ffmpeg_left_out(file: BinaryIO, metadata: Metadata) -> None:
    file.flush()
    with demuxing.opened(file, "mov") as written:
        missing = ffmpeg_metadata.missing_metadata(metadata, ffmpeg_metadata.read_metadata(written))
    file.seek(0)
    mp4 = MP4(file)
    for name, value in metadata.joined_tags().items():
        if f"tag {name}" in missing and name.isascii():
            mp4[f"----:com.apple.iTunes:{name.upper()}"] = [value.encode()]
    if pictures := [each for each in metadata.pictures if each.mime_type in _COVER_FORMATS]:
        mp4["covr"] = [MP4Cover(each.data, _COVER_FORMATS[each.mime_type]) for each in pictures]
    file.seek(0)
    mp4.save(file)
