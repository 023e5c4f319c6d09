"""Read skill_spec.yaml, and write a SKILL.md from it."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gskill.core import misreadings
from gskill.core.errors import InputError
from gskill.core.skill import SKILL_MD, Skill
from gskill.core.text import fenced, one_line
from gskill.disk.files import read_document
from gskill.forge.subject import ForgeNotes
from gskill.skills.findings import MAX_NAME
from gskill.skills.folder import empty_skill
from gskill.suites.documents import parse_yaml
from gskill.suites.records import LocatedMapping, Value, as_list, as_text, shown

_MAX_BYTES = 200_000
_LISTS = ("inputs", "outputs", "quality_criteria", "domain_knowledge", "reference_skills")
_LONGEST_PURPOSE = 450  # it stands twice in a description of at most 1,024


@dataclass(frozen=True)
class SpecItem:
    name: str
    kind: str  # a type, a format or a weight
    description: str

    def __str__(self) -> str:
        name = f"`{self.name}`" + (f" ({self.kind})" if self.kind else "") if self.name else ""
        return ": ".join(filter(None, [name, self.description]))


@dataclass(frozen=True)
class SkillSpec:
    name: str
    purpose: str
    lists: Mapping[str, Sequence[SpecItem]]

    def __str__(self) -> str:
        parts = [f"{key}:\n{_bullets(items)}" for key, items in self.lists.items() if items]
        return "\n".join([f"purpose: {self.purpose}", *parts])


def load_spec(path: Path, ledger: ForgeNotes) -> SkillSpec:
    text = read_document(path, _MAX_BYTES)
    record = parse_yaml(text, str(path))
    if not isinstance(record, LocatedMapping):
        raise InputError(f"{path} is not a spec. Give it at least `name` and `purpose`.")
    written, purpose = record.text("name").strip(), " ".join(record.text("purpose").split())
    if not written or not purpose:
        raise InputError(f"{path} has no `{'purpose' if written else 'name'}`. Add one.")
    name = "-".join(re.findall("[a-z0-9]+", written.lower()))[:MAX_NAME].strip("-")
    if not name:
        raise InputError(f"In {path}, the name {shown(written)} has no a-z or 0-9. Give it some.")
    if name != written:
        ledger.notes.append(f"The skill is named {name}: a name holds only a-z, 0-9 and hyphens.")
    lists = {key: _items(record.take(key)) for key in _LISTS}
    for key in record.unread():
        near = difflib.get_close_matches(key, _LISTS, n=1)
        hint = f" Did you mean `{near[0]}`?" if near else ""
        ledger.notes.append(f"The spec's key {shown(key)} is not used.{hint}")
    ledger.notes += [f"{path}:{line}: {fault}" for line, fault in misreadings.in_yaml(text)]
    return SkillSpec(name, purpose, lists)


def _items(value: Value) -> list[SpecItem]:
    def item(entry: Value) -> SpecItem:
        if not isinstance(entry, LocatedMapping):
            return SpecItem("", "", one_line(as_text(entry), _MAX_BYTES))
        name, kind = as_text(entry.take("name")), as_text(entry.take("type", "format"))
        weight = as_text(entry.take("weight"))
        said = [as_text(entry.take("description"))]
        said += [f"{key}: {as_text(entry.take(key))}" for key in list(entry.unread())]
        description = one_line("; ".join(filter(None, said)), _MAX_BYTES)
        return SpecItem(
            one_line(name), one_line(kind or (weight and f"weight {weight}")), description
        )

    if isinstance(value, LocatedMapping) and "name" not in value:
        return [SpecItem(one_line(key), "", item(entry).description) for key, entry in value.pairs]
    return [item(entry) for entry in as_list(value) if entry]


def skill_from(spec: SkillSpec, drafted: Mapping[str, Any] | None = None) -> Skill:
    """Return the skill that a spec describes.

    The spec's facts are copied as they are. A model adds situations, steps and an example.
    """
    drafted = drafted or {}
    purpose, lists = one_line(spec.purpose, _LONGEST_PURPOSE).rstrip(".。"), spec.lists
    job = purpose if purpose[:2].isupper() else purpose[0].lower() + purpose[1:]
    wishes = [f"The user wants to {job}."]
    wishes += [f"The user asks for this: {o.description or o.name}." for o in lists["outputs"]]
    sections = {
        "When to Use": _bullets(drafted.get("when_to_use") or wishes),
        "When NOT to Use": _bullets(
            drafted.get("when_not_to_use")
            or ["The user asks a general question on the subject, and wants nothing made."]
        ),
        "Inputs": _bullets(lists["inputs"]),
        "Steps": "\n".join(
            f"{number}. {' '.join(step.split())}"
            for number, step in enumerate(drafted.get("steps") or _steps(spec), 1)
        ),
        "Rules": _bullets(lists["domain_knowledge"]),
        "Output Format": _output_format(lists["outputs"]),
        "Quality Criteria": _bullets(lists["quality_criteria"]),
        "Example": _example(drafted),
        "Related Skills": _bullets(lists["reference_skills"]),
    }
    head = empty_skill(spec.name, f"Helps to {job}. Use when asked to {job}.").text(SKILL_MD)
    parts = [f"# {spec.name.replace('-', ' ').capitalize()}", spec.purpose]
    parts += [f"## {heading}\n\n{text}" for heading, text in sections.items() if text]
    return Skill.from_files({SKILL_MD: head + "\n" + "\n\n".join(parts) + "\n"})


def _steps(spec: SkillSpec) -> list[str]:
    lists = spec.lists
    steps = {
        "Gather the inputs. If one is missing, ask for it instead of guessing.": lists["inputs"],
        "Do the work by the rules below.": lists["domain_knowledge"],
        "Write the result in the output format.": lists["outputs"],
        "Hold it against each quality criterion, and mend it.": lists["quality_criteria"],
    }
    return [step for step, applies in steps.items() if applies]


def _output_format(outputs: Sequence[SpecItem]) -> str:
    named = [output for output in outputs if output.name]
    if len(named) < 2:
        return _bullets(outputs)
    layout = "\n\n".join(f"## {output.name}\n<{output.kind or 'text'}>" for output in named)
    return f"{_bullets(outputs)}\n\nGive each under its own heading:\n\n{fenced(layout)}"


def _example(drafted: Mapping[str, Any]) -> str:
    request, answer = drafted.get("example_request"), drafted.get("example_answer")
    return f"User: {' '.join(request.split())}\n\n{fenced(answer)}" if request and answer else ""


def _bullets(items: Iterable[object]) -> str:
    return "\n".join(f"- {' '.join(str(item).split())}" for item in items if str(item).strip())
