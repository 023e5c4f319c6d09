"""Present a skill to repair: which scripts it may edit, and how a model is shown them."""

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

# In prose, a function shows by an underscore, a capital inside it, or a bracket after it.
_FUNCTION_NAME = re.compile(r"\w+_\w+|[a-z]+[A-Z]\w+|\w+(?=\()")


@dataclass(frozen=True)
class RepairableSkill:
    """A skill, with the bounds within which it may be repaired."""

    skill: Skill
    policy: EditPolicy
    call_context: bool = True  # whether a node's callers and helpers are shown with it
    # What its owner asked for, who will read the diff. A search has no such reader, and gets less.
    owners_request: str = ""

    @property
    def index(self) -> ScriptIndex:
        return index_of(self.skill)

    @cached_property
    def left_alone(self) -> dict[str, str]:
        """Map each script that cannot be edited to the rest of a sentence on why."""
        reasons = dict(self.index.unread)
        for path in (*self.index.scripts, *self.index.unread):
            if why := self.why_held(path):
                reasons[path] = why
        return dict(sorted(reasons.items()))

    def why_held(self, path: str) -> str:
        """Say why a script may not be edited even if it can be read, or nothing if it may."""
        if is_test_script(path):
            return "is a test, which a repair has to pass as it is"
        if not self.policy.allows(path):
            return self.policy.why_not(path)
        if self.runs_unasked(path, reviewed=bool(self.owners_request)):
            return "may run unasked, by a hook, an allowed tool or a ! command"
        return ""

    def runs_unasked(self, path: str, reviewed: bool = False) -> bool:
        """Return whether a host may run the script without asking, so that an edit gains power."""
        touched = self.skill.changed({path: replace(self.skill.files[path], data=b"\0")})
        return any(new_powers(self.skill, touched, reviewed))

    def is_named(self, path: str) -> bool:
        """Return whether the owner's request names the file."""
        return posixpath.basename(path) in self.owners_request

    @cached_property
    def unparsed(self) -> list[str]:
        """List the scripts whose syntax may be mended."""
        if not self.owners_request:
            return []
        broken = [path for path, why in self.index.unread.items() if why.startswith(BAD_SYNTAX)]
        return [path for path in broken if not self.why_held(path)]

    @cached_property
    def nodes(self) -> list[ScriptNode]:
        """List the nodes that may be edited."""
        return [node for node in self.index.nodes if node.path not in self.left_alone]

    @cached_property
    def pages(self) -> dict[str, str]:
        """Map each Markdown page to its text, with SKILL.md first."""
        skill = self.skill
        pages = {}
        for path in sorted(skill.files, key=lambda path: (path != skill.main_path, path)):
            is_sample = SAMPLE_PAGE.search(path) and not self.is_named(path)
            if is_markdown(path) and not skill.files[path].link and not is_sample:
                with suppress(InputError):
                    pages[path] = skill.text(path)
        return pages

    def after(self, skill: Skill) -> "RepairableSkill":
        """Return a revision of the skill, under the same bounds."""
        return self if skill == self.skill else replace(self, skill=skill)

    def node(self, reference: str) -> ScriptNode | None:
        """Return the node that a reference means, if it is just one and may be edited."""
        found = self.index.resolve(reference) if reference.strip() else []
        found = [node for node in found if not is_test_script(node.path)]
        if len(found) != 1 or found[0].path in self.left_alone:
            return None
        return found[0]

    def likeliest(self, query: str, among: Iterable[ScriptNode] | None = None) -> list[ScriptNode]:
        """Return the nodes that share words with the query, the best match first."""
        nodes = self.nodes if among is None else among
        return ranked(query, {node: f"{node.id} {node.text}" for node in nodes})

    def neighbours(self, node: ScriptNode) -> list[ScriptNode]:
        """Return the node's helpers and callers, and then its helpers' helpers."""
        if not self.call_context:
            return []
        helpers = self.index.helpers(node)
        further = [deeper for helper in helpers for deeper in self.index.helpers(helper)]
        near = dict.fromkeys([*helpers, *self.index.callers(node), *further])
        return [other for other in near if other != node and not is_test_script(other.path)]

    def show(self, nodes: Iterable[ScriptNode], room: int) -> str:
        """Show whole nodes while there is room, and the others by their first line."""
        text, _ = self._shown(list(nodes), room)
        return text

    def code(self, request: str, room: int, failures: str = "") -> tuple[str, str]:
        """Return the code, likeliest nodes first, and a note for the user if some is cut."""
        nodes = self._nearest_first(f"{request}\n{failures}")
        text, whole = self._shown(nodes, room)
        if whole < len(nodes):  # scripts that fail for other reasons must not crowd this one out
            asked = self._nearest_first(request)[0].path
            text, whole = self._shown(sorted(nodes, key=lambda node: node.path != asked), room)
        if whole == len(nodes):
            return text, ""
        note = (
            f"The scripts are too long to show the model at once. It first read the {whole} of "
            f"their {len(nodes)} parts that are nearest to the request. Name a file or a function "
            "in the request to put it first."
        )
        return text, note

    def _nearest_first(self, query: str) -> list[ScriptNode]:
        """Order the nodes by their bearing on the query.

        Functions that it names come first, then scripts that it names, then the scripts that those
        load. Within each group, the nodes that share its words lead.
        """
        named = {path for path in self.index.scripts if posixpath.basename(path) in query}
        reached = {other for path in named for other in self.index.reach(path)}
        nodes = dict.fromkeys([*self.likeliest(query), *self.nodes])
        called = set(_FUNCTION_NAME.findall(query))

        def distance(node: ScriptNode) -> tuple[bool, ...]:
            is_called = node.name.rpartition(".")[2] in called
            return not is_called, node.path not in named, node.path not in reached

        return sorted(nodes, key=distance)

    def _shown(self, nodes: Sequence[ScriptNode], room: int) -> tuple[str, int]:
        """Return the nodes as text, and how many of them are whole in it."""
        texts = {node: self._whole(node) for node in nodes}
        if _length(texts) <= room:
            return "\n".join(texts.values()), len(nodes)
        first_lines = {node: _shortened(node) for node in nodes}
        room_for_names = min(room // 3, sum(len(first_lines[node]) for node in nodes))
        shown = _fitting(texts, room - room_for_names)
        others = {node: text for node, text in first_lines.items() if node not in shown}
        named = _fitting(others, room - _length(shown))
        parts = [*shown.values(), *named.values()]
        if len(named) < len(others):
            parts.append(f"[{len(others) - len(named)} more are not shown]")
        return "\n".join(parts), len(shown)

    def _whole(self, node: ScriptNode) -> str:
        helpers = self.index.helpers(node) if self.call_context else []
        names = " ".join(helper.id for helper in helpers[:8])
        uses = f' uses="{names}"' if names else ""
        return f'<node id="{node.id}"{uses}>\n{node.text}\n</node>'

    def documentation(self, query: str, room: int) -> tuple[str, str]:
        """Return the pages, the likeliest first, and a note for the user on any that do not fit."""
        pages = self.pages
        named = [path for path in pages if posixpath.basename(path) in query]
        texts = {}
        for path in (*named, self.skill.main_path, *ranked(query, pages), *pages):
            if path in pages:
                texts[path] = f'<page path="{path}">\n{pages[path]}</page>'
        shown = _fitting(texts, room)
        left = [path for path in texts if path not in shown]
        if not left:
            return "\n".join(shown.values()), ""
        part = clip(texts[left[0]], room - _length(shown))
        names = ", ".join(left)
        text = "\n".join([*shown.values(), part, f"[Not shown whole: {names}]"])
        return text, f"Too long to be read whole when listing what the scripts must do: {names}."

    def usage(self, paths: Iterable[str] | None = None) -> str:
        """Return the arguments that these scripts accept, or all scripts if none is named."""
        lines = []
        for path in paths or self.index.scripts:
            interface = interface_of(self.skill, path)
            if interface and not is_test_script(path):
                lines += [f"{path} {line}" for line in interface.usage().split("\n")]
        return clip("\n".join(lines), 4000)


def _shortened(node: ScriptNode) -> str:
    first_line = node.text.partition("\n")[0][:160]
    return f'<node id="{node.id}" shortened>\n{first_line}\n</node>'


def _length(texts: Mapping[T, str]) -> int:
    return sum(len(text) for text in texts.values())


def _fitting(texts: Mapping[T, str], room: int) -> dict[T, str]:
    """Take the texts in order, and pass over each that no longer fits."""
    shown = {}
    for key, text in texts.items():
        if len(text) <= room:
            shown[key] = text
            room -= len(text)
    return shown


def plain(nodes: Iterable[ScriptNode], room: int) -> str:
    """Show nodes without tags, which a small model would copy into its code."""
    return "\n\n".join(_fitting({node: node.text for node in nodes}, room).values())


def failures_text(failures: Sequence[Evidence], room: int) -> str:
    """Show the first failures, each with an equal share of the room."""
    shown = failures[: max(1, room // 500)]
    texts = [f"{clip(str(item.task), 400)}\n{item.feedback}" for item in shown]
    return "\n\n".join(clip(text, room // len(shown)) for text in texts)


def rejected_text(rejected: Sequence[RejectedEdit], room: int) -> str:
    """Show the last edits that were turned down, and why they were."""
    shown = rejected[-max(1, room // 1000) :]
    if not shown:
        return ""
    share = room // (2 * len(shown))
    texts = [f"{clip(edit.change, share)}\nWhy: {clip(edit.reason, share)}" for edit in shown]
    return "\n\n".join(texts)
