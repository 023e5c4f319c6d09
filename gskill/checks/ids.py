"""Match test ids as other tools write them to the ids that a runner really reports."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple


class ResolvedIds(NamedTuple):
    ids: tuple[str, ...]
    unknown: tuple[str, ...]


def resolve_ids(written: Iterable[str], real: Iterable[str]) -> ResolvedIds:
    """The real ids that `written` means. A form that fits several tests stands for them all."""
    exact = dict.fromkeys(real)
    whole: dict[str, list[str]] = defaultdict(list)
    partial: dict[str, list[str]] = defaultdict(list)
    for test in exact:
        for form in set(_forms(test)):
            whole[form].append(test)
            # Cut at the first space by a log parser, or written without its parameters.
            for short in {form.partition(" ")[0], form.partition("[")[0]} - {form}:
                partial[short].append(test)
    ids: list[str] = []
    unknown: list[str] = []
    for name in written:
        plain = _from_unittest(name.strip().removeprefix("./"))
        if found := [name] if name in exact else whole.get(plain) or partial.get(plain):
            ids += found
        else:
            unknown.append(name)
    return ResolvedIds(tuple(dict.fromkeys(ids)), tuple(dict.fromkeys(unknown)))


def _forms(test: str) -> Iterator[str]:
    """The id with any ending of its path, as a path or as a module, and the bare name."""
    home, _, name = test.partition("::")
    names = (name, name.replace(" > ", " ")) if " > " in name else (name,)
    yield from names
    base, bracket, parameters = name.partition("[")
    yield base.rpartition("::")[2] + bracket + parameters
    parts = home.split("/")
    for start in range(len(parts)):
        path = "/".join(parts[start:])
        module = path.removesuffix(".py").replace("/", ".")
        yield from (f"{path}::{name}", f"{module}::{name}")
        if home.endswith(".py"):
            yield f"{module}.{base.replace('::', '.')}{bracket}{parameters}"


def _from_unittest(name: str) -> str:
    """`test_y (package.module.Class)` as a dotted name. Python 3.11 repeats `test_y` inside."""
    found = re.fullmatch(r"(\w+) \(([\w.]+?)(?:\.\1)?\)", name)
    return f"{found[2]}.{found[1]}" if found and "." in found[2] else name
