"""A skill as repair sees it: which scripts it may edit, and how they are shown to a model."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from gskill.core.errors import InputError
from gskill.core.evidence import Evidence, RejectedEdit
from gskill.core.skill import Skill
from gskill.core.text import clip
from gskill.repair.revising.wording import ranked
from gskill.scripts.commands.documented import SAMPLE_PAGE
from gskill.scripts.index import ScriptIndex, ScriptNode, index_of
from gskill.scripts.options.read import interface_of
from gskill.skills.powers import new_powers
from gskill.skills.references import is_markdown
from gskill.skills.validate import EditPolicy

TEST_FILE = re.compile(
    r"(^|/)(tests?/|__tests__/|test[_-][^/]*$|conftest\.py$)|[._-](test|spec)\.\w+$"
)


@dataclass(frozen=True)
class RepairableSkill:
    skill: Skill
    policy: EditPolicy
    call_context: bool = True

    @property
    def index(self) -> ScriptIndex:
        return index_of(self.skill)

    @cached_property
    def left_alone(self) -> dict[str, str]:
        """Each script that cannot be edited, with the rest of a sentence on why."""
        reasons = dict(self.index.unread)
        for path in self.index.scripts:
            touched = self.skill.changed({path: replace(self.skill.files[path], data=b"\0")})
            if TEST_FILE.search(path):
                reasons[path] = "is a test, which a repair has to pass as it is"
            elif not self.policy.allows(path):
                reasons[path] = "is not editable, by the config"
            elif any(new_powers(self.skill, touched)):
                reasons[path] = "may run unasked, by a hook, an allowed tool or a ! command"
        return dict(sorted(reasons.items()))

    @cached_property
    def nodes(self) -> list[ScriptNode]:
        return [node for node in self.index.nodes if node.path not in self.left_alone]

    @cached_property
    def pages(self) -> dict[str, str]:
        """SKILL.md first."""
        skill, pages = self.skill, {}
        for path in sorted(skill.files, key=lambda path: (path != skill.main_path, path)):
            if is_markdown(path) and not skill.files[path].link and not SAMPLE_PAGE.search(path):
                with suppress(InputError):
                    pages[path] = skill.text(path)
        return pages

    def after(self, skill: Skill) -> "RepairableSkill":
        return self if skill == self.skill else replace(self, skill=skill)

    def node(self, reference: str) -> ScriptNode | None:
        """None unless it means exactly one node, of a script that may be edited."""
        found = self.index.resolve(reference) if reference.strip() else []
        found = [node for node in found if not TEST_FILE.search(node.path)]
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
        return [other for other in near if other != node and not TEST_FILE.search(other.path)]

    def show(self, nodes: Iterable[ScriptNode], room: int) -> str:
        """Whole nodes while there is room, and the others by their first line."""
        shown = []
        for node in nodes:
            helpers = self.index.helpers(node) if self.call_context else []
            uses = f' uses="{" ".join(helper.id for helper in helpers[:8])}"' if helpers else ""
            whole = f'<node id="{node.id}"{uses}>\n{node.text}\n</node>'
            first = node.text.partition("\n")[0][:160]
            for text in (whole, f'<node id="{node.id}" shortened>\n{first}\n</node>'):
                if len(text) <= room:
                    shown.append(text)
                    room -= len(text)
                    break
        return "\n".join(shown)

    def code(self, query: str, room: int) -> str:
        return self.show(dict.fromkeys([*self.likeliest(query), *self.nodes]), room)

    def documentation(self, room: int) -> str:
        pages = [f'<page path="{path}">\n{text}</page>' for path, text in self.pages.items()]
        return "\n".join(pages)[:room]

    def usage(self, paths: Iterable[str] | None = None) -> str:
        interfaces = {path: interface_of(self.skill, path) for path in paths or self.index.scripts}
        lines = [
            f"{path} {line}"
            for path, interface in interfaces.items()
            if interface and not TEST_FILE.search(path)
            for line in interface.usage().split("\n")
        ]
        return clip("\n".join(lines), 4000)


def plain(nodes: Iterable[ScriptNode], room: int) -> str:
    """For a small model, which copies tags into its code."""
    shown = []
    for node in nodes:
        if len(node.text) <= room:
            shown.append(node.text)
            room -= len(node.text)
    return "\n\n".join(shown)


def failures_text(failures: Sequence[Evidence], room: int) -> str:
    shown = failures[: max(1, room // 500)]
    texts = [f"{clip(str(item.task), 400)}\n{item.feedback}" for item in shown]
    return "\n\n".join(clip(text, room // len(shown)) for text in texts)


def rejected_text(rejected: Sequence[RejectedEdit], room: int) -> str:
    shown = rejected[-max(1, room // 1000) :]
    share = room // (2 * len(shown) or 1)
    return "\n\n".join(f"{clip(e.change, share)}\nWhy: {clip(e.reason, share)}" for e in shown)
