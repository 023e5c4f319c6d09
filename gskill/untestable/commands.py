"""Find the commands that a passage of a skill or of instructions names."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from gskill.scripts.commands.passages import SCRIPT_SUFFIX, SPAN, CommandPassage, all_passages
from gskill.scripts.commands.words import ShellWord, simple_commands

# A code span that starts with one of these is a command. Other spans need a sign that they are.
_KNOWN_PROGRAMS = re.compile(
    r"python[\d.]*|pip[3x]?|uvx?|poetry|pdm|hatch|pipenv|conda|mamba|pixi|tox|nox|twine|pytest"
    r"|ruff|mypy|pyright|basedpyright|ty|black|isort|flake8|pylint|pre-commit|prek|mkdocs|alembic"
    r"|node|deno|bunx?|p?npm|p?npx|yarn|corepack|turbo|nx|tsc|tsx|eslint|prettier|biome|vitest|jest"
    r"|playwright|cypress|cargo|rustup|go|gofmt|golangci-lint|mvn|gradle|dotnet|bundle|composer"
    r"|make|just|task|mise|nix|bazel|cmake|bash|sh|git|gh|glab|curl|wget|ssh|scp|rsync|sudo|rg"
    r"|docker|docker-compose|podman|kubectl|helm|terraform|pulumi|ansible-playbook|aws|gcloud|az"
    r"|vercel|netlify|wrangler|fly|flyctl|heroku|firebase|supabase|psql|mysql|redis-cli|mongosh"
    r"|apt|apt-get|brew"
)
# Alone in a span, these name a tool or are plain words, and ask for nothing to be run.
_IDLE_ALONE = re.compile(
    r"python[\d.]*|pip[3x]?|uvx?|poetry|pdm|hatch|pipenv|conda|mamba|pixi|node|deno|bunx?|p?npm"
    r"|p?npx|yarn|cargo|go|task|bash|sh|git|sudo|ty|az|fly|bundle|black|rg|tsx|turbo|just|ruff"
    r"|curl|wget"
)
# A heading or a shell comment says what is run, as in "# Run ruff linter", and is no command.
_TITLE = re.compile(r"^[ \t]*#.*$", re.MULTILINE)
# After "running", these are nearly always English, as in "the running task count".
_PLAIN_WORDS = ("task", "node", "bundle", "black", "just", "go", "fly")
_SHELL_LANGUAGES = ("sh", "bash", "zsh", "shell")
_SHELL_WORDS = re.compile(r"cd|export|source|\.|set|if|then|else|fi|for|while|do|done|echo|exit")
_PROGRAM = re.compile(r"(\.{0,2}/)?[a-z_.][\w.+-]*(/[\w.+-]+)*")
_SCRIPT = re.compile(rf"\./[\w./-]*\w|[\w./-]*/[\w.-]+{SCRIPT_SUFFIX}")
_ASSIGNMENT = re.compile(r"[A-Z_][A-Z\d_]*=.*", re.DOTALL)
_SKILL_FOLDER = re.compile(r"(\$\{?(CLAUDE_)?SKILL_DIR\}?|\{baseDir\}|\{SKILL_DIR\})/")
_ORDER_TO_RUN = r"(?i:\b(?:re-?)?run(?:ning)?|\bexecute)\W{1,6}"
_END_OF_A_BARE_COMMAND = re.compile(
    r"[,;:.!?)](\s|$)|\s(and|or|to|before|after|when|if|for|first|on|in|with|from|at|as|so)\s"
)


@dataclass(frozen=True)
class Command:
    """One program with its arguments, up to the first that the reader must fill in."""

    words: tuple[str, ...]
    variables: tuple[str, ...] = ()  # the assignments before the program
    folder: str = ""  # where the passage says to run it
    is_whole: bool = True  # false if something had to be filled in

    def __str__(self) -> str:
        return shlex.join(self.words)

    def is_run_by(self, other: "Command") -> bool:
        """Return whether `other` is this command, perhaps with more arguments."""
        return other.words[: len(self.words)] == self.words


@lru_cache(maxsize=4096)
def commands_in(text: str) -> tuple[Command, ...]:
    """Return each command that some Markdown names, those that it forbids included."""
    text = _SKILL_FOLDER.sub("", text)
    found: list[Command] = []
    for passage in (*all_passages(text, lambda line: True), *_bare_commands(text)):
        commands = list(commands_of_a_line(passage.text, passage.folder))
        if commands and _is_meant_to_run(commands[0], passage, text):
            found += commands
    return tuple(dict.fromkeys(found))


def is_known_program(name: str) -> bool:
    """Return whether this is the name of a widely used program, with at most a short version."""
    return bool(_KNOWN_PROGRAMS.fullmatch(name)) and not re.search(r"\d{3}|(\.\d+){2}", name)


def commands_of_a_line(line: str, folder: str = "") -> Iterator[Command]:
    """Yield the programs that a line of shell starts, without those that a pipe feeds."""
    for simple in simple_commands(line):
        words = list(simple.words)
        variables = []
        while words and _ASSIGNMENT.fullmatch(words[0].text):
            variables.append(words.pop(0).text)
        literal = _literal_start(words)
        if literal[:1] == ["cd"] and literal[1:]:
            folder = literal[1]
        if not literal or _SHELL_WORDS.fullmatch(literal[0]) or not _PROGRAM.fullmatch(literal[0]):
            continue
        if simple.fed and not _KNOWN_PROGRAMS.fullmatch(literal[0]):
            continue
        yield Command(tuple(literal), tuple(variables), folder, len(literal) == len(words))


def _literal_start(words: list[ShellWord]) -> list[str]:
    literal = []
    for word in words:
        if not word.literal or word.spread:
            break
        literal.append(word.text)
    return literal


def _bare_commands(text: str) -> Iterator[CommandPassage]:
    """Yield what follows "run" in plain prose, as in "Run make deploy before you finish"."""
    prose = _TITLE.sub("", SPAN.sub("", text))
    for found in re.finditer(rf"{_ORDER_TO_RUN}((?:{_KNOWN_PROGRAMS.pattern}) [^\n`]*)", prose):
        if found[0].lower().startswith("running") and found[1].split()[0] in _PLAIN_WORDS:
            continue
        command = _END_OF_A_BARE_COMMAND.split(f"{found[1]} ")[0]
        yield CommandPassage(command.strip(), 0, inline=True)


def _is_meant_to_run(first: Command, passage: CommandPassage, text: str) -> bool:
    """Tell a command from a path, a symbol or a sample of output."""
    if passage.language in _SHELL_LANGUAGES:
        return True
    program = first.words[0]
    is_alone = len(first.words) == 1
    if re.search(_ORDER_TO_RUN + re.escape(passage.text) + "`", text):
        return not (is_alone and _IDLE_ALONE.fullmatch(program))
    if _KNOWN_PROGRAMS.fullmatch(program):
        return not (is_alone and _IDLE_ALONE.fullmatch(program))
    if is_alone:
        return program.startswith("./") and program.endswith(".sh")
    has_option = any(re.match(r"--?[a-z]", word) for word in first.words[1:])
    is_in_a_span = f"`{passage.text}`" in text
    return has_option or bool(is_in_a_span and _SCRIPT.fullmatch(program))
