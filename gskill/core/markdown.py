"""The one reader of Markdown. Lines are counted from 0, as markdown-it counts them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

SHELL_LANGUAGES = ("bash", "sh", "shell", "zsh", "console")


@dataclass(frozen=True)
class CodeBlock:
    """A fenced block of code."""

    code: str
    language: str  # in lower case, and empty if none is named
    fence: str  # the backticks or tildes that open it
    start: int  # the line of the opening fence
    stop: int  # the line after its last
    is_closed: bool


def tokens(text: str) -> list["Token"]:
    """Parse a whole page. The tokens within a paragraph are the `children` of its `inline` one."""
    return _parser().parse(_with_plain_line_ends(text))


def block_tokens(text: str, *, html: bool = True, tables: bool = False) -> list["Token"]:
    """Parse only a page's blocks, which is much quicker.

    Without `html`, a tag is mere text, so a heading or a fence right after <details> is still one.
    """
    ignored = ("inline",) if html else ("inline", "html_block")
    return _parser(ignored, tables).parse(_with_plain_line_ends(text))


def inline_tokens(text: str, holding: str = "]") -> Iterator[tuple["Token", int]]:
    """Yield each token, with its line, of the paragraphs that hold a bracket or `holding`."""
    definitions: dict[str, object] = {}
    for block in _parser(("inline",)).parse(_with_plain_line_ends(text), definitions):
        if block.type != "inline" or not (holding in block.content or "]" in block.content):
            continue
        line = block.map[0] if block.map else 0
        (paragraph,) = _parser().parseInline(block.content, definitions)
        for token in paragraph.children or ():
            if token.type in ("softbreak", "hardbreak"):
                line += 1
            yield token, line


def code_blocks(text: str, *, lists: bool = True) -> list[CodeBlock]:
    """Find the fenced blocks, also those that are indented too far or stand between HTML tags.

    Without `lists`, a block goes on where its code is less indented than the item that it is in.
    """
    if "```" not in text and "~~~" not in text:
        return []
    blocks = []
    # Without a last line end, an open block's last line would not be counted as code.
    ended = _with_plain_line_ends(text).removesuffix("\n") + "\n"
    ignored = ["inline", "html_block", "code"]
    if not lists:
        ignored.append("list")
    for token in _parser(tuple(ignored)).parse(ended):
        if token.type == "fence" and token.map:
            start, stop = token.map
            language = "".join(token.info.lower().split()[:1])
            is_closed = token.content.count("\n") == stop - start - 2
            blocks.append(CodeBlock(token.content, language, token.markup, start, stop, is_closed))
    return blocks


def only_block(text: str) -> CodeBlock | None:
    """Return the closed block that is the whole of a text, as when a model fences its answer."""
    if not text.lstrip().startswith(("```", "~~~")):
        return None
    blocks = code_blocks(text)
    if not blocks or not blocks[0].is_closed:
        return None
    after = text.split("\n")[blocks[0].stop :]
    return None if any(map(str.strip, after)) else blocks[0]


def unfenced(text: str) -> str:
    """Take away a fence that stands around the whole text."""
    block = only_block(text)
    return block.code if block else text


def without_code_blocks(text: str) -> str:
    """Blank the lines of each fenced block, so that the other lines keep their numbers."""
    lines = text.split("\n")
    for block in code_blocks(text):
        for number in range(block.start, block.stop):
            lines[number] = ""
    return "\n".join(lines)


def _with_plain_line_ends(text: str) -> str:
    """Keep the parser from ending a line at a lone CR, since callers count only line feeds."""
    return text.replace("\r\n", "\n").replace("\r", " ")


@cache
def _parser(ignored: tuple[str, ...] = (), tables: bool = False) -> "MarkdownIt":
    from markdown_it import MarkdownIt  # here, as lint often has no need of it

    parser = MarkdownIt("commonmark").disable(ignored)
    return parser.enable("table") if tables else parser
