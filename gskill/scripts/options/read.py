"""The command line of one script of a skill, in whichever language it is written."""

import posixpath
import re
from functools import lru_cache

from gskill.core.skill import Skill
from gskill.scripts.options.interface import CannotTell, CommandInterface
from gskill.syntax.errors import MAX_SCRIPT_BYTES, Unparsed
from gskill.syntax.languages import language_of

_READS_ARGUMENTS = re.compile(rb"argv|argparse|click|typer|commander|parseArgs|Deno\.args")
_IMPORT = re.compile(rb"^.*\b(?:import|require|from)\b.*", re.MULTILINE)
_ARGV = re.compile(rb"\.argv|Deno\.args")
_IS_MAIN = re.compile(rb"__name__ *== *.__main__")


def interface_of(skill: Skill, path: str) -> CommandInterface | None:
    """None if the script does not parse, is in another language, or is too dynamic to tell."""
    file = skill.files.get(path)
    if file is None or file.link or len(file.data) > MAX_SCRIPT_BYTES:
        return None
    language = language_of(path, file.data)
    if language is None or (language != "shell" and not _READS_ARGUMENTS.search(file.data)):
        return None
    if language != "shell" and _has_help_in_reading(skill, path):
        return None
    return _read(language, file.data)


@lru_cache(maxsize=256)
def _read(language: str, data: bytes) -> CommandInterface | None:
    # Each reader is imported only when a script needs it, which keeps lint quick.
    try:
        if language == "python":
            from gskill.scripts.options.python import python_interface

            return python_interface(data)
        if language == "shell":
            from gskill.scripts.options.shell import shell_interface

            return shell_interface(data)
        from gskill.scripts.options.javascript import javascript_interface

        return javascript_interface(language, data)
    except (CannotTell, Unparsed, RecursionError):
        return None


def _has_help_in_reading(skill: Skill, path: str) -> bool:
    """Whether a module that the script imports looks at the command line too."""
    imported = set(re.findall(rb"[\w-]+", b" ".join(_IMPORT.findall(skill.files[path].data))))
    for other, file in skill.files.items():
        stem = posixpath.splitext(posixpath.basename(other))[0]
        named = other != path and stem.encode(errors="replace") in imported
        if named and language_of(other, file.data) and _ARGV.search(_IS_MAIN.split(file.data)[0]):
            return True
    return False
