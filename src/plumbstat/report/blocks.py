"""The pieces that a page is made of. They hold plain text, which the template escapes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str
    quiet: bool = False
    """Set in small grey type, as for a note on method."""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Fact:
    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Facts:
    """A row of key figures in large type."""

    items: Sequence[Fact]


@dataclass(frozen=True)
class Badge:
    """A cell that shows a status. `tone` is pass, warn, fail or skipped."""

    text: str
    tone: str


@dataclass(frozen=True)
class Link:
    text: str
    href: str


Cell = str | Badge | Link


@dataclass(frozen=True)
class Grid:
    """A table of formatted cells; `grids.grid` makes one from a frame."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    numeric: Sequence[bool] = ()
    definitions: Mapping[str, str] = field(default_factory=dict)
    """The meaning of each heading, shown under the table."""
    note: str = ""

    @property
    def prose_column(self) -> int | None:
        """The last column that holds sentences, which a phone sets on a line of its own."""
        for column in range(len(self.header) - 1, 0, -1):
            cells = (row[column] for row in self.rows[:100])
            if any(isinstance(cell, str) and len(cell) > 24 and cell.count(" ") > 3 for cell in cells):
                return column
        return None


@dataclass(frozen=True)
class Figure:
    """A chart; `charts.figure` makes one. Figures in a row are laid out side by side."""

    title: str
    look_for: str
    spec: Mapping[str, object]
    wide: bool = False


@dataclass(frozen=True)
class Folded:
    """Blocks that the reader can open and close. Closed ones are not printed."""

    summary: str
    blocks: Sequence["Block"]
    open: bool = False


Block = Heading | Text | Bullets | Facts | Grid | Figure | Folded


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Verdict:
    """The first screen: whether to trust the results, what was found, and what to do."""

    tone: str
    headline: str
    findings: Sequence[str] = ()
    actions: Sequence[str] = ()
