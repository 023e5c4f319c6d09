"""What a report says, apart from how HTML or Markdown shows it. Every string is plain text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from gskill.core.measures import ScoreComparison
from gskill.core.tree import Blobs
from gskill.report.words import count, percent, points

Tone = Literal["good", "unsure", "bad", "plain"]


@dataclass(frozen=True)
class Lift:
    """A difference in pass rate, or a share saved, with its 90% interval."""

    label: str
    note: str
    difference: float
    interval: tuple[float, float]
    unit: str = " points"

    @classmethod
    def of(cls, label: str, scores: ScoreComparison, unit: str = "task") -> "Lift":
        rates = f"{percent(scores.before)} to {percent(scores.after)}"
        note = f"{rates} on {count(scores.tasks, unit)}"
        return cls(label, note, scores.after - scores.before, scores.interval)

    @property
    def size(self) -> str:
        return f"{points(self.difference)}{self.unit}"

    @property
    def bounds(self) -> str:
        return " to ".join(map(points, self.interval))


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class NextCommand:
    purpose: str
    line: str


@dataclass(frozen=True)
class Headline:
    word: str
    tone: Tone
    reason: str
    lifts: Sequence[Lift] = ()
    notes: Sequence[str] = ()
    command: NextCommand | None = None


@dataclass(frozen=True)
class Items:
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[str]]  # the first is the heading
    figures: bool = True  # whether the columns after the first are aligned to the right


@dataclass(frozen=True)
class Code:
    text: str
    diff: bool = False


@dataclass(frozen=True)
class Fold:
    title: str
    blocks: Sequence["Block"]
    label: str = ""  # what stands before the title, such as a number
    badge: str = ""
    tone: Tone = "plain"
    open: bool = False


@dataclass(frozen=True)
class Listing:
    """One file of a skill, in passages. Those that the search wrote carry their evidence."""

    path: str
    passages: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class MarkedPassage:
    line: int
    text: str
    badge: str = ""
    tone: Tone = "plain"
    note: str = ""
    links: Mapping[str, Sequence[int]] = field(
        default_factory=dict
    )  # to the AttemptGrid's attempts


@dataclass(frozen=True)
class MarkedFile:
    """A whole file, with a verdict beside each passage that has one."""

    path: str
    passages: Sequence[MarkedPassage]


@dataclass(frozen=True)
class CurveMark:
    rollouts: float
    score: float
    kind: Literal["passed", "failed", "test"]
    label: str


@dataclass(frozen=True)
class Curve:
    """Score against rollouts. A series holds its score from each of its points on."""

    series: Mapping[str, Sequence[tuple[float, float]]]
    end: float
    marks: Sequence[CurveMark] = ()


@dataclass(frozen=True)
class GridCell:
    row: str
    task: str
    score: float | None
    verdict: str
    seconds: float
    tokens: int
    error: str
    details: str  # the digest of its blob
    blobs: Blobs
    note: str = ""


@dataclass(frozen=True)
class AttemptGrid:
    """The grid of skills by task, and every rollout behind it. Only HTML shows it."""

    attempts: Sequence[GridCell]
    leading: Sequence[str]  # the rows that come first
    groups: Mapping[str, Sequence[str]]  # the tasks, under their headings
    prompts: Mapping[str, str] = field(default_factory=dict)


Block = str | Items | Table | Code | Fold | Listing | MarkedFile | Curve | AttemptGrid


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    brief: bool = True  # whether it belongs in a pull request too


@dataclass(frozen=True)
class Page:
    kind: str
    title: str
    subtitle: str
    verdict: Headline
    figures: Sequence[Figure]
    sections: Sequence[Section]
    stand_in: bool = False


STAND_IN = "A stand-in took the model's place. These numbers check the loop, and are not results."
