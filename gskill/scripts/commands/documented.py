"""The commands that a skill's Markdown documents, and the script that each one runs."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass

from gskill.core.skill import Skill
from gskill.core.text import text_or_nothing
from gskill.core.tree import is_safe_path
from gskill.scripts.commands.passages import (
    SCRIPT_SUFFIX,
    CommandPassage,
    may_name_a_script,
    passages,
)
from gskill.scripts.commands.words import ShellWord, SimpleCommand, simple_commands

# Pages that show what to write or what once was, rather than what to do.
SAMPLE_PAGE = re.compile(r"(^|/)(assets|examples?|samples?)/|template|changelog", re.IGNORECASE)

_PREAMBLE = re.compile(r"\w+=.*|sudo|time|env|nohup|exec|do|then|if|!", re.DOTALL)
_LAUNCHER = re.compile(
    r"(.*/)?(python[\d.]*|py|uv|poetry|pipenv|node|bun|deno|npx|pnpm|tsx|ts-node|(ba|z)?sh|ruby"
    r"|perl|php|pwsh)|\$\{?(PYTHON|PY|NODE|BUN)\w*\}?"
)
_LAUNCHER_WORDS = {"run", "exec"}
_LAUNCHER_FLAGS_WITH_VALUE = {
    *("--with", "--with-requirements", "--python", "--project", "--extra", "--group"),
    *("--env-file", "--require", "--import", "--loader", "-r", "-W", "-X"),
}
_RUNS_NO_FILE = {"-c", "-e", "-n", "-p", "--check", "--eval", "--test", "--directory"}
_SCRIPT = re.compile(rf"{SCRIPT_SUFFIX}$")
_PLAIN_PATH = re.compile(r"[\w./@+-]+")
_SKILL_FOLDER = re.compile(
    r"[$<{\[]+(claude_|this[-_ ]|path[-_ ]to[-_ ])?(skill([-_ ]?(dir|directory|root|path|folder))?"
    r"|basedir)[>}\]]*|(?-i:SKILL_(DIR|ROOT|PATH))",
    re.IGNORECASE,
)
_CONTINUATION = re.compile(r" *\\\n\s*")
_PROSE = re.compile(r"[A-Z][a-z]+( .*)?|[a-z]+( [a-z]+){2}.*")
_NAME = re.compile(r"^name:[ \t]*['\"]?([\w-]+)", re.MULTILINE)


@dataclass(frozen=True)
class DocumentedCommand:
    page: str
    line: int
    last_line: int
    text: str  # as written, on one line
    script: str  # a path inside the skill
    exists: bool
    launcher: tuple[str, ...]  # such as ("uv", "run"); empty if the script is run directly
    arguments: tuple[ShellWord, ...]
    inline: bool  # in prose, where a command is often cut short
    rooted: bool = False  # its path starts at the skill's folder, so it cannot be the project's
    self_contained: bool = True  # it needs no input, variable or earlier `cd`

    @property
    def argv(self) -> list[str] | None:
        """To run from the skill's folder. None if a reader has something to fill in first."""
        if not self.self_contained or not all(word.literal for word in self.arguments):
            return None
        script = self.script if self.launcher else f"./{self.script}"
        if self.launcher[-1:] == ("-m",):
            script = self.script.removesuffix(".py").replace("/", ".")
        return [*self.launcher, script, *(word.text for word in self.arguments)]


def documented_commands(skill: Skill) -> list[DocumentedCommand]:
    """Those that run a file of the skill, or a missing file that may be meant as one."""
    commands = []
    for page, file in skill.files.items():
        if not page.lower().endswith((".md", ".markdown")) or file.link or SAMPLE_PAGE.search(page):
            continue
        text = text_or_nothing(file.data)
        for passage in passages(text) if may_name_a_script(text) else ():
            commands += [_command(skill, page, passage, s) for s in simple_commands(passage.text)]
    return [command for command in commands if command]


def _command(
    skill: Skill, page: str, passage: CommandPassage, simple: SimpleCommand
) -> DocumentedCommand | None:
    words = simple.words
    first = next((n for n, word in enumerate(words) if not _PREAMBLE.fullmatch(word.text)), None)
    if first is None or (at := _script_position(words, first)) is None:
        return None
    launcher = tuple(word.text for word in words[first:at])
    path, arguments = words[at].text, tuple(words[at + 1 :])
    if launcher[-1:] == ("-m",):
        path = path.replace(".", "/") + ".py"
    elif not launcher and not _is_run(words[at], arguments, passage):
        return None
    script, rooted = _locate(skill, page, path, passage.folder)
    file = skill.files.get(script)
    if file is None and (not _SCRIPT.search(script) or launcher[-1:] == ("-m",)):
        return None
    if file and not (_SCRIPT.search(script) or file.data.startswith(b"#!")):
        return None
    text = passage.text[simple.start : simple.stop]
    line = passage.line + passage.text.count("\n", 0, simple.start)
    return DocumentedCommand(
        page,
        line,
        line + text.count("\n"),
        _CONTINUATION.sub(" ", text) if "\n" in text else text,
        script,
        file is not None,
        launcher,
        arguments,
        passage.inline,
        rooted,
        not simple.fed and not first and all(word.literal for word in words[:at]),
    )


def _script_position(words: Sequence[ShellWord], first: int) -> int | None:
    if not _LAUNCHER.fullmatch(words[first].text):
        return first
    for at in range(first + 1, len(words)):
        text, before = words[at].text, words[at - 1].text
        if text in _RUNS_NO_FILE:
            return None
        if before not in _LAUNCHER_FLAGS_WITH_VALUE and not (
            text.startswith("-") or text in _LAUNCHER_WORDS or _LAUNCHER.fullmatch(text)
        ):
            return at
    return None


def _is_run(path: ShellWord, arguments: Sequence[ShellWord], passage: CommandPassage) -> bool:
    """A path with no interpreter may only be named, as in a list of files with remarks."""
    if any(re.match(r"--?[A-Za-z]", word.text) for word in arguments):
        return True
    if arguments and not re.match(r"[\w<\[$./~{\"']", arguments[0].text or "x"):
        return False
    if arguments and arguments[0].spread and arguments[0].text == "...":
        return False
    if "/" not in path.text:
        return False
    explicit = not passage.inline and (path.text.startswith(("./", "~/")) or not path.literal)
    remark = " ".join(word.text for word in arguments)
    return explicit or not (
        not remark or _PROSE.fullmatch(remark) or f"{path.text}  " in passage.text
    )


def _locate(skill: Skill, page: str, path: str, folder: str) -> tuple[str, bool]:
    """The path in the skill ("" if it lies elsewhere), and whether it names the skill's folder."""
    if path in skill.files and not folder:
        return path, False
    if folder and _PLAIN_PATH.fullmatch(path) and not path.startswith("/"):
        script, _ = _locate(skill, page, posixpath.normpath(f"{folder}/{path}"), "")
        plain = posixpath.normpath(path)
        # A `cd` may belong to another example of the block, so it never proves a script missing.
        return next((p for p in (script, plain) if p in skill.files), ""), False
    parts = posixpath.normpath(path).split("/")
    elsewhere = path.startswith(("/", "...")) or "skills" in parts[:-2] or "path/to/" in path
    if elsewhere or not _PLAIN_PATH.fullmatch(path) or _SKILL_FOLDER.fullmatch(parts[0]):
        return _below_prefix(skill, parts)
    plain = "/".join(parts)
    places = [plain, posixpath.normpath(posixpath.join(posixpath.dirname(page), plain))]
    places += [f"scripts/{plain}"] if len(parts) == 1 else []
    places += [_below_prefix(skill, parts)[0]] if len(parts) > 1 else []
    missing = plain if is_safe_path(plain) else ""
    return next((place for place in places if place in skill.files), missing), False


def _below_prefix(skill: Skill, parts: list[str]) -> tuple[str, bool]:
    names = _names(skill)
    for at in reversed(range(len(parts) - 1)):
        rest = "/".join(parts[at + 1 :])
        installed = at > 0 and parts[at - 1] == "skills" and parts[at] in names
        if installed or (at == 0 and _SKILL_FOLDER.fullmatch(parts[0])):
            return (
                (rest, True) if _PLAIN_PATH.fullmatch(rest) and is_safe_path(rest) else ("", False)
            )
        unknown = (
            at == 0 and "/" in rest and parts[0] != "~" and not _PLAIN_PATH.fullmatch(parts[0])
        )
        if rest in skill.files and (parts[at] in names or unknown):
            return rest, False
    return "", False


def _names(skill: Skill) -> set[str | None]:
    main = skill.files.get(skill.main_path)
    name = _NAME.search(main.text[:2000]) if main else None
    return {skill.folder_name, name and name[1]}
