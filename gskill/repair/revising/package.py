"""A skill as repair sees it: which scripts it may edit, and how they are shown to a model."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from gskill.core.errors import InputError
from gskill.core.evidence import Evidence, RejectedEdit
from gskill.core.skill import Skill
from gskill.core.text import clip
from gskill.repair.revising.wording import ranked
from gskill.scripts.commands.documented import SAMPLE_PAGE
from gskill.scripts.index import ScriptIndex, ScriptNode, index_of
from gskill.scripts.options.read import interface_of
from gskill.scripts.own_tests import is_test_script
from gskill.skills.powers import new_powers
from gskill.skills.references import is_markdown
from gskill.skills.validate import EditPolicy
from gskill.syntax.errors import BAD_SYNTAX

T = TypeVar("T")


@dataclass(frozen=True)
class RepairableSkill:
    skill: Skill
    policy: EditPolicy
    call_context: bool = True
    # What its owner asked for, who will read the diff. A search has no such reader, and gets less.
    owners_request: str = ""

    @property
    def index(self) -> ScriptIndex:
        return index_of(self.skill)

    @cached_property
    def left_alone(self) -> dict[str, str]:
        """Each script that cannot be edited, with the rest of a sentence on why."""
        held = {path: self.why_held(path) for path in (*self.index.scripts, *self.index.unread)}
        reasons = self.index.unread | {path: why for path, why in held.items() if why}
        return dict(sorted(reasons.items()))

    def why_held(self, path: str) -> str:
        """Why the script may not be edited even if it can be read. Empty if it may."""
        if is_test_script(path):
            return "is a test, which a repair has to pass as it is"
        if not self.policy.allows(path):
            return self.policy.why_not(path)
        if self.runs_unasked(path, reviewed=bool(self.owners_request)):
            return "may run unasked, by a hook, an allowed tool or a ! command"
        return ""

    def runs_unasked(self, path: str, reviewed: bool = False) -> bool:
        touched = self.skill.changed({path: replace(self.skill.files[path], data=b"\0")})
        return any(new_powers(self.skill, touched, reviewed))

    def is_named(self, path: str) -> bool:
        return posixpath.basename(path) in self.owners_request

    @cached_property
    def unparsed(self) -> list[str]:
        """The scripts whose syntax may be mended."""
        broken = (path for path, why in self.index.unread.items() if why.startswith(BAD_SYNTAX))
        return [path for path in broken if self.owners_request and not self.why_held(path)]

    @cached_property
    def nodes(self) -> list[ScriptNode]:
        return [node for node in self.index.nodes if node.path not in self.left_alone]

    @cached_property
    def pages(self) -> dict[str, str]:
        """SKILL.md first."""
        skill, pages = self.skill, {}
        for path in sorted(skill.files, key=lambda path: (path != skill.main_path, path)):
            is_sample = SAMPLE_PAGE.search(path) and not self.is_named(path)
            if is_markdown(path) and not skill.files[path].link and not is_sample:
                with suppress(InputError):
                    pages[path] = skill.text(path)
        return pages

    def after(self, skill: Skill) -> "RepairableSkill":
        return self if skill == self.skill else replace(self, skill=skill)

    def node(self, reference: str) -> ScriptNode | None:
        """None unless it means exactly one node, of a script that may be edited."""
        found = self.index.resolve(reference) if reference.strip() else []
        found = [node for node in found if not is_test_script(node.path)]
        return found[0] if len(found) == 1 and found[0].path not in self.left_alone else None

    def likeliest(self, query: str, among: Iterable[ScriptNode] | None = None) -> list[ScriptNode]:
        nodes = self.nodes if among is None else among
        return ranked(query, {node: f"{node.id} {node.text}" for node in nodes})

    def neighbours(self, node: ScriptNode) -> list[ScriptNode]:
        """Its helpers and callers, then its helpers' helpers."""
        if not self.call_context:
            return []
        helpers = self.index.helpers(node)
        further = [deeper for helper in helpers for deeper in self.index.helpers(helper)]
        near = dict.fromkeys([*helpers, *self.index.callers(node), *further])
        return [other for other in near if other != node and not is_test_script(other.path)]

    def show(self, nodes: Iterable[ScriptNode], room: int) -> str:
        """Whole nodes while there is room, and the others by their first line."""
        return self._shown(list(nodes), room)[0]

    def code(self, request: str, room: int, failures: str = "") -> tuple[str, str]:
        """The likeliest nodes first, and a note for the user if not all are whole."""
        nodes = self._nearest_first(f"{request}\n{failures}")
        text, whole = self._shown(nodes, room)
        if whole < len(nodes):  # scripts that fail for other reasons must not crowd this one out
            asked = self._nearest_first(request)[0].path
            text, whole = self._shown(sorted(nodes, key=lambda node: node.path != asked), room)
        note = (
            f"The scripts are too long to show the model at once. It first read the {whole} of "
            f"their {len(nodes)} parts that are nearest to the request. Name a file or a function "
            "in the request to put it first."
        )
        return text, note if whole < len(nodes) else ""

    def _nearest_first(self, query: str) -> list[ScriptNode]:
        """A named script goes first, then those that it loads, then whatever shares its words."""
        named = {path for path in self.index.scripts if posixpath.basename(path) in query}
        reached = {other for path in named for other in self.index.reach(path)}
        nodes = dict.fromkeys([*self.likeliest(query), *self.nodes])
        called = {*re.findall(r"\w+_\w+|[a-z]+[A-Z]\w+|\w+(?=\()", query)}

        def distance(node: ScriptNode) -> tuple[bool, ...]:
            is_called = node.name.rpartition(".")[2] in called
            return not is_called, node.path not in named, node.path not in reached

        return sorted(nodes, key=distance)

    def _shown(self, nodes: Sequence[ScriptNode], room: int) -> tuple[str, int]:
        def whole(node: ScriptNode) -> str:
            helpers = self.index.helpers(node) if self.call_context else []
            uses = f' uses="{" ".join(helper.id for helper in helpers[:8])}"' if helpers else ""
            return f'<node id="{node.id}"{uses}>\n{node.text}\n</node>'

        def short(node: ScriptNode) -> str:
            first = node.text.partition("\n")[0][:160]
            return f'<node id="{node.id}" shortened>\n{first}\n</node>'

        texts = {node: whole(node) for node in nodes}
        if sum(map(len, texts.values())) <= room:
            return "\n".join(texts.values()), len(nodes)
        held = min(room // 3, sum(len(short(node)) for node in nodes))  # so that the rest is named
        shown = _fitting(texts, room - held)
        others = {node: short(node) for node in nodes if node not in shown}
        named = _fitting(others, room - sum(map(len, shown.values())))
        rest = [f"[{left} more are not shown]"] if (left := len(others) - len(named)) else []
        return "\n".join([*shown.values(), *named.values(), *rest]), len(shown)

    def documentation(self, query: str, room: int) -> tuple[str, str]:
        """Whole pages, the likeliest first, and a note for the user on those that do not fit."""
        pages, main = self.pages, self.skill.main_path
        named = [path for path in pages if posixpath.basename(path) in query]
        order = list(dict.fromkeys([*named, main, *ranked(query, pages), *pages]))
        texts = {p: f'<page path="{p}">\n{pages[p]}</page>' for p in order if p in pages}
        shown = _fitting(texts, room)
        left = [path for path in texts if path not in shown]
        if not left:
            return "\n".join(shown.values()), ""
        part = clip(texts[left[0]], room - sum(map(len, shown.values())))
        names = ", ".join(left)
        text = "\n".join([*shown.values(), part, f"[Not shown whole: {names}]"])
        return text, f"Too long to be read whole when listing what the scripts must do: {names}."

    def usage(self, paths: Iterable[str] | None = None) -> str:
        interfaces = {path: interface_of(self.skill, path) for path in paths or self.index.scripts}
        lines = [
            f"{path} {line}"
            for path, interface in interfaces.items()
            if interface and not is_test_script(path)
            for line in interface.usage().split("\n")
        ]
        return clip("\n".join(lines), 4000)


def _fitting(texts: Mapping[T, str], room: int) -> dict[T, str]:
    shown = {}
    for key, text in texts.items():
        if len(text) <= room:
            shown[key] = text
            room -= len(text)
    return shown


def plain(nodes: Iterable[ScriptNode], room: int) -> str:
    """For a small model, which copies tags into its code."""
    return "\n\n".join(_fitting({node: node.text for node in nodes}, room).values())


def failures_text(failures: Sequence[Evidence], room: int) -> str:
    shown = failures[: max(1, room // 500)]
    texts = [f"{clip(str(item.task), 400)}\n{item.feedback}" for item in shown]
    return "\n\n".join(clip(text, room // len(shown)) for text in texts)


def rejected_text(rejected: Sequence[RejectedEdit], room: int) -> str:
    shown = rejected[-max(1, room // 1000) :]
    share = room // (2 * len(shown) or 1)
    return "\n\n".join(f"{clip(e.change, share)}\nWhy: {clip(e.reason, share)}" for e in shown)
