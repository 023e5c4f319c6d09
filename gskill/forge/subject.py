"""Hold the skill that cases are forged for, and the notes that are made along the way."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from gskill.core.skill import Skill
from gskill.core.text import one_line
from gskill.forge.claims import Kind, TestableClaim, sources_of
from gskill.forge.pages import pages_of
from gskill.forge.words import first_sentence, plain
from gskill.lint.suites import naming
from gskill.skills.frontmatter import body, skill_name

_LONGEST_TOPIC = 160
_ID_WORDS: dict[str, str] = {"frontmatter.description": "core", "when_to_use": "use-case"}


@dataclass(frozen=True)
class SkillUnderTest:
    skill: Skill

    @cached_property
    def name(self) -> str:
        return skill_name(self.skill) or self.skill.folder_name or "skill"

    @cached_property
    def sources(self) -> list[TestableClaim]:
        return sources_of(self.skill, self.pages)

    @cached_property
    def pages(self) -> dict[str, str]:
        return pages_of(self.skill)

    @cached_property
    def description(self) -> str:
        described = self.of_kind("frontmatter.description")
        return described[0].text if described else first_sentence(plain(body(self.skill)))

    @cached_property
    def topic(self) -> str:
        """Return what the skill is for, in words that a prompt may use."""
        return self.unnamed(one_line(first_sentence(self.description), _LONGEST_TOPIC))

    def of_kind(self, kind: Kind, page: str | None = None) -> list[TestableClaim]:
        return [s for s in self.sources if s.kind == kind and page in (None, s.page)]

    def unnamed(self, text: str) -> str:
        """Return the text without the skill's name or its scripts' paths, which a user would not
        know.
        """
        for path in self.skill.files:
            text = text.replace(path, "a script") if path.startswith("scripts/") else text
        return naming(self.name).sub("this", text)

    @cached_property
    def stem(self) -> str:
        return "-".join(re.findall(r"[a-z0-9]+", self.name.lower()))[:40].strip("-") or "skill"

    def case_id(self, kind: str, number: int) -> str:
        return f"{self.stem}-{_ID_WORDS.get(kind, kind.replace('_', '-'))}-{number:02}"


@dataclass(frozen=True)
class DroppedCase:
    id: str
    reason: str
    detail: str


@dataclass
class ForgeNotes:
    dropped: list[DroppedCase] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # By id, the cases that were kept though they fail with the skill too, and why they do.
    failing: dict[str, str] = field(default_factory=dict)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def drop(self, case_id: str, reason: str, detail: str) -> None:
        self.dropped.append(DroppedCase(case_id, reason, one_line(detail)))
