"""A recording's metadata in the form that every conversion passes through."""

from dataclasses import dataclass, field

FRONT_COVER = 3  # In the list of picture kinds that ID3 and FLAC share.
MAX_TIME_S = 500 * 3600  # Some containers count milliseconds in 31 bits. A later time is damage.

Tags = list[tuple[str, str]]  # Under lower-case Vorbis comment names, which may repeat.


@dataclass(frozen=True)
class Picture:
    data: bytes
    mime_type: str
    kind: int = FRONT_COVER
    description: str = ""
    file_name: str = ""  # In Matroska, where it tells a cover from other pictures.


@dataclass(frozen=True)
class Chapter:
    start_s: float
    title: str


@dataclass
class Metadata:
    tags: Tags = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    chapters: list[Chapter] = field(default_factory=list)
    untranslatable: list[str] = field(default_factory=list)  # Names, for the user, of everything else.

    def fill_from(self, other: "Metadata") -> None:
        """Take what a file's second tag holds and this one lacks."""
        present = {name for name, _ in self.tags}
        self.tags += [(name, value) for name, value in other.tags if name not in present]
        self.pictures = self.pictures or other.pictures
        self.chapters = self.chapters or other.chapters
        self.untranslatable += other.untranslatable

    def joined_tags(self) -> dict[str, str]:
        """The tags for a scheme that holds one value a name."""
        return {name: "; ".join(values) for name, values in self.grouped_tags().items()}

    def grouped_tags(self) -> dict[str, list[str]]:
        grouped: dict[str, list[str]] = {}
        for name, value in self.tags:
            grouped.setdefault(name, []).append(value)
        return grouped

    def chapter_spans(self, duration_s: float) -> list[tuple[Chapter, float]]:
        """Each chapter in order, with its end, at times that every scheme can hold."""
        ordered = sorted(self.chapters, key=lambda chapter: chapter.start_s)
        chapters = [Chapter(_within_limits(each.start_s), each.title) for each in ordered]
        ends_s = [*(chapter.start_s for chapter in chapters[1:]), _within_limits(duration_s)]
        return [(each, max(each.start_s, end_s)) for each, end_s in zip(chapters, ends_s, strict=False)]

    def names(self) -> list[str]:
        """What this holds, in words for the user."""
        pictures = ["picture", *(f"picture {n}" for n in range(2, len(self.pictures) + 1))]
        return [
            *(f"tag {name}" for name, _ in self.tags),
            *pictures[: len(self.pictures)],
            *["chapters"] * bool(self.chapters),
            *self.untranslatable,
        ]


def _within_limits(time_s: float) -> float:
    return min(max(0, time_s), MAX_TIME_S)
