"""Matroska and WebM files."""

import re
from dataclasses import replace
from typing import BinaryIO

import av
from av.container import InputContainer

from unet_fx.files.clock import clock_seconds
from unet_fx.files.media.matroska_elements import SPARE_BYTES, Segment
from unet_fx.files.media.reader import MediaRecording
from unet_fx.files.media.targets import Target
from unet_fx.files.media.writer import Muxing, mux, note_losses
from unet_fx.files.recording import CUT_SHORT, Denoised, Recording, Report
from unet_fx.files.tags.metadata import Chapter, Metadata


class MatroskaRecording(MediaRecording):
    def __init__(self, file: BinaryIO, report: Report) -> None:
        super().__init__(file, "matroska", report)
        self.segment = Segment(file)
        report.notes += [CUT_SHORT] * self.segment.is_cut

    def metadata(self) -> Metadata:
        return replace(super().metadata(), untranslatable=self.segment.flattened())

    def _read_stated_end_s(self, container: InputContainer, stream: av.AudioStream) -> float | None:
        """Not DURATION-eng, which FFmpeg copies unchanged into an excerpt."""
        clock = re.fullmatch(r"\d{1,3}:\d\d?:\d\d?\.\d+", stream.metadata.get("DURATION", ""))
        return clock_seconds(clock[0]) if clock else None


def read(file: BinaryIO, report: Report) -> Recording:
    return MatroskaRecording(file, report)


def write(target: Target, file: BinaryIO, source: Recording, denoised: Denoised, report: Report) -> None:
    metadata = source.metadata()
    if isinstance(source, MatroskaRecording):
        metadata.untranslatable = source.segment.damaged()
        _rewrite(file, Muxing(target, replace(metadata)), source, denoised, report)
    else:
        mux(file, Muxing(target, metadata), source, denoised, report)
    note_losses(file, target, source, metadata, report)


def _rewrite(
    file: BinaryIO, muxing: Muxing, source: MatroskaRecording, denoised: Denoised, report: Report
) -> None:
    """Long texts make room for the source's own chapters and tags, of which FFmpeg would write a part."""
    editions, tags = source.segment.editions(), source.segment.own_tags()
    if editions:
        muxing.metadata.chapters = [Chapter(0, " " * (len(editions) + SPARE_BYTES))]
    if tags:
        muxing.metadata.tags = [
            *(tag for tag in muxing.metadata.tags if tag[0] == "creation_time"),
            *[("title", source.segment.title())] * bool(source.segment.title()),
            ("comment", " " * (len(tags) + SPARE_BYTES)),
        ]
    mux(file, muxing, source, denoised, report)
    written = Segment(file)
    if editions:
        written.replace_editions(editions)
    if tags:
        written.replace_own_tags(tags)
