"""Reading WAV, BWF, RF64 and RIFX."""

from collections.abc import Generator
from dataclasses import replace
from typing import BinaryIO

from unet_fx.errors import FileError
from unet_fx.files.recording import Recording, Report
from unet_fx.files.samples import Block
from unet_fx.files.tags.metadata import Metadata
from unet_fx.files.uncompressed import wav_tags
from unet_fx.files.uncompressed.chunks import ChunkFile
from unet_fx.files.uncompressed.wav_format import Codec, WavFormat


class WavRecording(Recording):
    def __init__(self, file: BinaryIO, report: Report) -> None:
        self.file = file
        self.chunks = ChunkFile(file)
        report.notes += self.chunks.notes
        self.format = WavFormat.parse(self.chunks.content(b"fmt "), self.chunks.dialect.byte_order)
        self.sample_rate = self.format.sample_rate
        self.channels = self.format.layout.channels
        self.sample_type = self.format.layout.sample_type
        if codec := self.format.codec:
            self._stored_frames = self._compressed_frames(codec)
            report.note_sample_type(codec.name, self.sample_type)
        else:
            self._stored_frames = self.chunks.data.size // self.format.layout.frame_bytes
        self.frames = self._stored_frames

    def blocks(self) -> Generator[Block, None, None]:
        if self.format.codec:
            return self._compressed_blocks(self.format.codec)
        audio = replace(self.chunks.data, size=self._stored_frames * self.format.layout.frame_bytes)
        return self.format.layout.read(self.chunks, audio, self.block_frames)

    def metadata(self) -> Metadata:
        return wav_tags.read_metadata(self.chunks)

    def channel_mask(self) -> int | None:
        return self.format.channel_mask

    def _compressed_frames(self, codec: Codec) -> int:
        """The last packet is padded, and the fact chunk holds the length, unless it is stale."""
        packets, spare_bytes = divmod(self.chunks.data.size, codec.packet_bytes)
        stored = packets * codec.packet_frames
        fact = self.chunks.content(b"fact")[:4]
        stated = int.from_bytes(fact, "big" if self.format.layout.big_endian else "little")
        # Some writers store only the used part of the last packet.
        is_current = abs(stated - stored) < codec.packet_frames and (stated <= stored or spare_bytes > 1)
        return stated if stated and is_current and not self.chunks.notes else stored

    def _compressed_blocks(self, codec: Codec) -> Generator[Block, None, None]:
        import soundfile

        from unet_fx.files.libsndfile import SequentialSoundFile

        damaged = f"its {codec.name} audio is damaged"
        try:
            with SequentialSoundFile(self.file) as decoder:
                for start in range(0, self._stored_frames, self.block_frames):
                    wanted = min(self.block_frames, self._stored_frames - start)
                    block = decoder.read(wanted, dtype="float32", always_2d=True)
                    if len(block) < wanted:
                        raise FileError(damaged)
                    yield block
        except soundfile.LibsndfileError as error:
            raise FileError(damaged) from error
