"""A source file in any language, as SyntaxNodes."""

from contextlib import suppress

from gskill.syntax.errors import Unparsed
from gskill.syntax.languages import source_language
from gskill.tasks.mutation.braces import parse_braces
from gskill.tasks.mutation.syntax import SyntaxNode


def parse(path: str, source: bytes) -> SyntaxNode | None:
    """None for a file in another language, or one that does not parse."""
    language = source_language(path)
    with suppress(Unparsed, UnicodeDecodeError, RecursionError):
        if language == "python":
            from gskill.tasks.mutation.python import parse_python  # libcst is slow to import

            return parse_python(source)
        return parse_braces(language, source) if language else None
    return None
