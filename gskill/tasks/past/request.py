"""What a user would have asked for, from what a change and its tests said of themselves."""

import re
from collections.abc import Iterable, Mapping, Sequence

from gskill.core.errors import BudgetExhausted
from gskill.core.tree import unified_diff
from gskill.core.words import words_within_names
from gskill.tasks.author import BugWriter
from gskill.tasks.past.interface import Interface
from gskill.tasks.past.sentences import as_sentence, opening, paragraphs
from gskill.tasks.past.sides import ChangeSides, is_asking
from gskill.tasks.past.words import SourceWords

_FEWEST_WORDS = 4
_FEWEST_WORDS_OF_A_TITLE = 3
_LINES_OF_A_SMALL_CHANGE = 100
_LINES_PER_WORD = 2
_MOST_CASES = 12
_LONGEST_CASE = 100
_LONGEST = 4000
_LONGEST_REMARK = 400
_LONGEST_TESTS = 60_000
_OPENING_REMARK = re.compile(
    r"""[:{]\n\s*(?:r?\"\"\"(?P<docstring>(?s:.*?))\"\"\"|(?P<comment>(?:[ \t]*(?:\#|//).*\n)+))"""
)


class ChangeProse:
    """Reads a change's prose, less each sentence that quotes the fix or names what is hidden."""

    def __init__(self, sides: ChangeSides) -> None:
        self._sides = sides
        old = SourceWords.of(filter(None, map(sides.before.files.get, sides.code)))
        new = SourceWords.of(sides.code.values())
        self._private = {name for name in new.names - old.names if name.startswith("_")}
        tests = set(re.findall(r"\b(?:def|func|fn) ([tT]est\w+)", sides.new_in_tests))
        self._private |= tests
        self._old_code = " ".join(old.code.split())
        self._new_code = " ".join(new.code.split())

    def own_words(self, messages: Sequence[str]) -> str:
        """The change's title, its changelog entries, and as many of its messages as fit."""
        said = [each for message in messages for each in paragraphs(message, self._says_how)]
        entries = list(paragraphs(self._sides.changelog, self._says_how))
        kept: list[str] = []
        for paragraph in dict.fromkeys([*said[:1], *entries, *said[1:]]):
            if sum(map(len, kept)) + len(paragraph) > _LONGEST:
                break
            kept.append(paragraph)
        # A lead-in whose list was left out leads nowhere.
        while kept and kept[-1].endswith(":"):
            kept.pop()
        return "\n\n".join(kept)

    def behaviours(self, sources: Mapping[str, str]) -> list[str]:
        """What each test says that it checks, by its title and its opening remark."""
        found = []
        for test, source in sources.items():
            title = _title(test)
            remark = " ".join(paragraphs(_remark(source), self._says_how))
            if self._says_how(title):
                title = ""
            said = f"{title} {opening(remark, _LONGEST_REMARK)}".strip()
            if said and (cases := _cases_like(test, sources)):
                said += f" The cases are {', '.join(f'`{_case(each)}`' for each in cases)}."
            found.append(said)
        return list(dict.fromkeys(filter(None, found)))

    def _says_how(self, sentence: str) -> bool:
        for quoted in re.findall(r"`+([^`]+)`+", sentence):
            code = " ".join(quoted.split())
            if " " in code and code in self._new_code and code not in self._old_code:
                return True
        return not self._private.isdisjoint(re.findall(r"\w+", sentence))


def says_enough(said: str, sides: ChangeSides) -> bool:
    """Whether the words could ask for so much code. Titles of tests do for a small change."""
    most_lines = _LINES_OF_A_SMALL_CHANGE + _LINES_PER_WORD * len(said.split())
    return bool(said) and sides.new_in_code.count("\n") <= most_lines


def surplus_cases(tests: Sequence[str]) -> list[str]:
    """The cases of a test that come after those which a request lists."""
    return [test for test in tests if test in _cases_like(test, tests)[_MOST_CASES:]]


def request_of(said: str, behaviours: Sequence[str], interface: Interface) -> str:
    """The request, before its lists of names and wording. It is empty if it says too little."""
    words = set(re.findall(r"\w+", said))
    is_placed = behaviours or str(interface) or interface.subjects or "`" in said
    enough = _FEWEST_WORDS if is_placed else 3 * _FEWEST_WORDS
    if not said or len(" ".join([said, *behaviours, str(interface)]).split()) < enough:
        return ""
    parts = [said]
    # A user says where the trouble is. A commit's message may leave that to the diff.
    if not words.issuperset(interface.subjects):
        parts.append(f"It concerns {', '.join(f'`{name}`' for name in interface.subjects)}.")
    if behaviours:
        parts.append("\n".join(["All of this should hold:", *(f"- {b}" for b in behaviours)]))
    return "\n\n".join(parts)


def _case(test: str) -> str:
    """What a test with parameters was given. pytest only numbers what it cannot spell out."""
    found = re.fullmatch(r"[^\s\[]+\[(.+)\]", test)
    if not found or re.search(r"(^|-)[a-z_]+\d+($|-)", found[1]) or len(found[1]) > _LONGEST_CASE:
        return ""
    return found[1]


def _cases_like(test: str, tests: Iterable[str]) -> list[str]:
    function = test.partition("[")[0]
    return [other for other in tests if other.startswith(f"{function}[") and _case(other)]


def _title(test: str) -> str:
    """A test's name as a sentence, after that of its class or suite. A bare label gives none."""
    name = test.partition("::")[2] or test
    if " " not in name.partition("[")[0]:
        name = name.partition("[")[0]
    titles = [_in_words(part) for part in re.split(r"::| > ", name)]
    if len(titles[-1].split()) < _FEWEST_WORDS_OF_A_TITLE:
        return ""
    return as_sentence(": ".join(filter(None, titles)))


def _in_words(name: str) -> str:
    if " " in name:
        return name
    bare = re.sub(r"^[tT]est_?|Tests?$", "", name)
    return " ".join(word if word.isupper() else word.lower() for word in words_within_names(bare))


def _remark(source: str) -> str:
    """The docstring or comment with which a test's body begins."""
    header = re.search(r"[:{]\n", source)
    found = _OPENING_REMARK.match(source, header.start()) if header else None
    if not found:
        return ""
    text = found["docstring"] or re.sub(r"(?m)^\s*(#|//)", "", found["comment"] or "")
    return " ".join(text.split())


def written_by(author: BugWriter, sides: ChangeSides, said: str, interface: str) -> str:
    """The model sees the tests and never the fix. Empty if no request of its own covers them."""
    from gskill.tasks.signatures import ReviewRequest, WriteRequest

    tests = unified_diff(sides.before, {p: f for p, f in sides.tests.items() if is_asking(p, f)})
    inputs = {"said": said, "tests": tests, "interface": interface}
    names = re.findall(r"\b[tT]est_?[A-Z_a-z]\w{4,}(?=\()", sides.new_in_tests)
    for seed in range(author.seed, author.seed + 2) if len(tests) <= _LONGEST_TESTS else ():
        request = str((author.ask(WriteRequest, inputs, seed) or {}).get("request", "")).strip()
        asked = {"request": f"{request}\n\n{interface}".strip(), "tests": tests}
        review = author.ask(ReviewRequest, asked, seed) if request else None
        if author.out_of_budget:
            raise BudgetExhausted
        if review:
            lacking = [*review["unsaid"], *(f"Do not name {n}." for n in names if n in request)]
            if not lacking:
                return request
            inputs["lacking"] = "\n".join([request, "Mend this:", *lacking])
    return ""
