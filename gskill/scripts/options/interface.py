"""What a script accepts on its command line. Each default is the answer "cannot tell"."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

MANY = 1_000_000  # values


class CannotTell(Exception):
    """The script reads its arguments in a way that only running it would show."""


@dataclass(frozen=True)
class Option:
    names: tuple[str, ...]
    least: int = 0  # values
    most: int | None = 0  # None if unknown
    required: bool = False
    may_exit: bool = False  # as --version does, before anything is found missing

    @property
    def name(self) -> str:
        return max(self.names, key=len)


HELP = Option(("-h", "--help"), may_exit=True)


@dataclass(frozen=True)
class Positional:
    name: str
    least: int = 1
    most: int = 1
    choices: tuple[str, ...] = ()
    takes_the_rest: bool = False  # flags included


@dataclass(eq=False)
class CommandInterface:
    options: list[Option] = field(default_factory=list)
    positionals: list[Positional] = field(default_factory=list)
    subcommands: dict[str, "CommandInterface"] = field(default_factory=dict)
    one_of: list[list[Option]] = field(default_factory=list)  # each needs one of its options
    all_options: bool = False  # no others exist
    all_subcommands: bool = False
    needs_subcommand: bool = False
    abbreviations: bool = False  # --verb for --verbose
    inherited: bool = False  # its options may follow a subcommand
    by_hand: bool = False  # so which words are the values of options is unknown

    @classmethod
    def of_library(cls, **traits: Any) -> "CommandInterface":
        """As a library starts one: it has --help, and refuses any flag that is not declared."""
        return cls([HELP], all_options=True, **traits)

    def usage(self) -> str:
        """One line for each command. An ellipsis stands for whatever could not be read."""
        return "\n".join(self._lines([]))

    def _lines(self, before: list[str]) -> Iterator[str]:
        words = [*before]
        for option in self.options:
            if option != HELP:
                shown = option.name + " VALUE" * min(option.most or 0, max(option.least, 1))
                words.append(shown if option.required else f"[{shown}]")
        for positional in self.positionals:
            shown = "|".join(positional.choices) or positional.name.upper()
            shown += "..." * (positional.most > 1)
            words.append(shown if positional.least else f"[{shown}]")
        if not self.subcommands:
            yield " ".join(words + ["..."] * (self.by_hand or not self.all_options))
        for name, subcommand in self.subcommands.items():
            yield from subcommand._lines([*words, name])
