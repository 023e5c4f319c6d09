"""What a host does when it loads a skill, and what the skill then needs of it."""

import re
from collections.abc import Iterator
from pathlib import Path

from gskill.core.errors import InputError
from gskill.core.markdown import SHELL_LANGUAGES, code_blocks
from gskill.core.skill import Skill
from gskill.core.tree import File, Tree
from gskill.disk.files import read_bytes
from gskill.skills.folder import skill_around
from gskill.skills.frontmatter import read_main
from gskill.skills.references import is_markdown
from gskill.syntax.languages import is_script

_IN_CODEX = re.compile(rb"(?m)^\s*allow_implicit_invocation:\s*['\"]?false")
_ABOVE = re.compile(r"(?<![\w.])(?:\.\./)+([\w-][\w./-]*)|skills/([\w-]+)/")
_NAMED = re.compile(r"[`/$]([\w-]+)(?![\w/-])|(?<![\w/-])([\w-]+)`? skill\b")
_MOST_SIBLINGS = 20
_LARGEST_PAGE = 1_000_000


def manual_only(skill: Skill) -> str:
    """The setting by which no host loads it unasked, if it has one."""
    if str(read_main(skill).fields.get("disable-model-invocation")).lower() == "true":
        return "disable-model-invocation: true"
    policy = skill.files.get("agents/openai.yaml", File(b""))
    return "allow_implicit_invocation: false" if _IN_CODEX.search(policy.data) else ""


def tools_needed(skill: Skill) -> str:
    """Why an agent that only reads its pages cannot follow it, if that is so."""
    if not skill.files:
        return ""
    pages = _pages(skill)
    for path, file in skill.files.items():
        name = re.escape(path.rpartition("/")[2])
        is_used = is_script(path, file) or "/" in path
        if not is_markdown(path) and is_used and re.search(rf"(?<![\w.-]){name}(?![\w-])", pages):
            return f"it uses {path}"
    if skill.beside.files:
        return f"it reads ../{min(skill.beside.files).partition('/')[0]}"
    return "it has `allowed-tools`" if read_main(skill).fields.get("allowed-tools") else ""


def shows_commands(skill: Skill) -> bool:
    """Tell whether it has a block of shell commands, be they to run or only to tell of."""
    pages = [file.text for path, file in skill.files.items() if is_markdown(path)]
    return any(block.language in SHELL_LANGUAGES for page in pages for block in code_blocks(page))


def siblings_of(skill: Skill, folder: Path) -> Tree:
    """The skills and pages beside its folder that it points to, and those that they do."""
    found: dict[str, File] = {}
    waiting = [skill]
    taken = {folder.name}
    while waiting:
        for place in _places_named(waiting.pop(), folder.parent):
            name = place.relative_to(folder.parent).as_posix()
            if name in taken:
                continue
            if len(taken) > _MOST_SIBLINGS:
                raise InputError(
                    f"{folder} leads to over {_MOST_SIBLINGS} skills and pages beside it."
                )
            taken.add(name)
            if place.is_dir():
                waiting.append(Skill.load(place))
                found |= {f"{name}/{path}": file for path, file in waiting[-1].files.items()}
            else:
                found[name] = File(read_bytes(place, _LARGEST_PAGE))
    return Tree(found)


def out_of_reach(skill: Skill, folder: Path) -> list[str]:
    """Files that it points to outside its folder, and that no sandbox gets."""
    named = dict.fromkeys(found[0].rstrip(".") for found in _ABOVE.finditer(skill.text("SKILL.md")))
    return [
        path
        for path in named
        if path.startswith("../") and (folder / path).is_file()
        if path.removeprefix("../") not in skill.beside.files and f"/{folder.name}/" not in path
    ]


def _places_named(skill: Skill, parent: Path) -> Iterator[Path]:
    text = _pages(skill)
    paths = [(found[1] or found[2]).rstrip(".") for found in _ABOVE.finditer(text)]
    names = [found[1] or found[2] for found in _NAMED.finditer(text)]
    for path in dict.fromkeys([*paths, *names]):
        top = parent / path.partition("/")[0][:200]
        if skill_around([top]):
            yield top
        elif path in paths and is_markdown(path) and ".." not in path and (parent / path).is_file():
            yield parent / path


def _pages(skill: Skill) -> str:
    return "\n".join(file.text for path, file in skill.files.items() if is_markdown(path))
