"""The paths and symbols that a page names, each with how it is worded."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from gskill.core.markdown import block_tokens
from gskill.scripts.commands.passages import SHELLS, SPAN, warns_off
from gskill.skills.frontmatter import split_document
from gskill.skills.references import file_part, references_where

Form = Literal["span", "link", "prose", "block"]  # a command in a span counts as a block

_MAX_LINE = 4_000
_LINK = re.compile(r"\[[^\[\]]*\]\([^()]*\)|\w+://\S+")
_REMOVAL = re.compile(r"\b(rm|rmdir|rimraf|mv) [^;&|]*")  # what these name is meant to go
_MAYBE_PATH = re.compile(r"[^\s`'\"(),;|=│├└─\u3000-\u303f\uff00-\uffef]+")
_PATH = re.compile(r"[\w.@+-]+(/[\w.@+\[\]-]+)*/?")
_PLACE_IN_FILE = re.compile(r"(::.*|:[\w.-]*|#.*|(?<=[\w/])[.!?]+)$")
_SYMBOL = re.compile(
    r"(?:[A-Za-z_]\w*(?:\.|::|#))*([A-Za-z_]\w*)(\(.*\))?|<([A-Z]\w*) ?/?>", re.ASCII
)
_COMPOUND = re.compile("[a-z][A-Z]|[A-Za-z0-9]_[A-Za-z]")
_EXAMPLE = re.compile(
    r"(?<![\w/.-])(e\.?g\b|ex[.:]|examples?(?![\w/]|\.\w)|for instance|such as|like\b|naming"
    r"|(pascal|camel|snake|kebab)[-_ ]?case|ej[.:]|e[jx]empl|z\. ?b\.|beispiel|например|пример)"
    r"|例|如[ :\uff1a]|예[:)시]",
    re.IGNORECASE,
)
_NOT_YET = re.compile(
    r"(?<![\w/.-])(creat\w+|add|new|generat\w+|writ\w+|sav\w+|outputs?|produc\w+|cop(y|ies)|cp|mv"
    r"|touch|mkdir|if|optional\w*|once|will|would|should|suggest\w*|propos\w+|consider|no|not|avoid"
    r"|former\w*|previous\w*|legacy|old|was|were|renamed|moved|deleted|replac\w+|upstream"
    r"|external|repos?|repository)(?![\w/-]|\.\w)"
    r"|不要|禁止|创建|新建|生成|上游|删除|作成|削除|금지|생성|삭제",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Mention:
    text: str
    line: int
    form: Form
    is_example: bool = False
    is_doubtful: bool = False  # the page may know that it is not there: "create", "never", "if"


@dataclass(frozen=True)
class PageLine:
    number: int
    text: str
    in_block: bool
    above: str  # its heading, and the sentence that introduces its list or block

    def mention(self, text: str, form: Form) -> Mention:
        context = f"{self.above}\n{self.text}"
        is_doubtful = warns_off(context) or bool(_NOT_YET.search(context))
        return Mention(text, self.number, form, bool(_EXAMPLE.search(context)), is_doubtful)


def lines_of(page: str) -> dict[int, PageLine]:
    """Without frontmatter, comments and samples of code."""
    document = split_document(page)
    source = document.body.split("\n")
    lines = {}
    heading = ""
    lead = ""
    for token in block_tokens(document.body):
        language = "".join(token.info.lower().split()[:1])
        is_block = token.type in ("fence", "code_block") and language in (*SHELLS, "plaintext")
        if token.type == "heading_open" and token.map:
            heading = source[token.map[0]]
            lead = ""
        if not token.map or not (is_block or token.type == "inline"):
            continue
        remark = ""
        for index in range(*token.map):
            text = source[index][:_MAX_LINE]
            number = document.body_line + index
            remark = text if is_block and text.lstrip().startswith("#") else remark
            lines[number] = PageLine(number, text, is_block, f"{heading}\n{lead}\n{remark}")
        introduces = token.content.rstrip("*_ ").endswith((":", "\uff1a"))
        if is_block or introduces or token.level == 1:
            lead = token.content[-200:] if introduces and not is_block else ""
    return lines


def paths_in(line: PageLine) -> Iterator[Mention]:
    text = _LINK.sub(" ", line.text)
    pieces: list[tuple[str, Form]] = [(text, "block")]
    if not line.in_block:
        pieces = [(SPAN.sub(" ", text).replace("**", " "), "prose")]
        pieces += [(span[2], "block" if " " in span[2] else "span") for span in SPAN.finditer(text)]
    for piece, form in pieces:
        for word in _MAYBE_PATH.findall(_REMOVAL.sub("", piece)):
            path = _PLACE_IN_FILE.sub("", word)
            if _PATH.fullmatch(path) and ("/" in path or (form != "prose" and "." in path)):
                yield line.mention(path, form)


def links_in(page: str, lines: dict[int, PageLine]) -> Iterator[Mention]:
    for link in references_where(page.encode(), lambda _: True):
        path = file_part(link.target.removeprefix("mdc:"))  # as Cursor writes them
        if link.line in lines and not link.from_root and _PATH.fullmatch(path.lstrip("/")):
            yield lines[link.line].mention(path, "link")


def symbols_in(line: PageLine) -> Iterator[Mention]:
    """A plain word such as `config` could mean anything, so it is no symbol."""
    for span in () if line.in_block else SPAN.finditer(line.text):
        if found := _SYMBOL.fullmatch(span[2]):
            names = re.findall(r"\w+", span[2].partition("(")[0])
            for name in names:
                if _COMPOUND.search(name) or (found[2] and name == found[1]):
                    yield line.mention(name, "span")
