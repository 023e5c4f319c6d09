"""What the scripts are required to do, and the node that each requirement rests on."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gskill.core.evidence import Evidence
from gskill.core.text import clip, one_line
from gskill.repair.revising.asking import RepairQuestions
from gskill.repair.revising.package import RepairableSkill, failures_text
from gskill.repair.revising.wording import quotes, ranked, statements, telling_words
from gskill.scripts.index import ScriptNode
from gskill.skills.frontmatter import split_document

Judgement = Literal["satisfied", "repair", "uncertain"]

REQUEST, CHECK, NOWHERE = "request", "check", ""
HINT = "hint"  # the verdict of Evidence from a check that a model wrote

_MOST_UNASKED = 16
_MOST_FROM_THE_REQUEST, _MOST_FROM_PAGES, _MOST_FROM_CHECKS = 8, 2, 2
_SHORTLIST = 4
ABOUT_PAGES = re.compile(r"(the |update )*`?(\S+\.md|docs|document(ation)?)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Requirement:
    text: str
    source: str  # REQUEST, CHECK, a page's path, or NOWHERE if its quotation was not found
    quote: str
    node: str = ""  # an id once it is resolved; until then, what the model wrote
    judgement: Judgement = "uncertain"
    reason: str = ""
    original: Judgement | None = None  # in a second stage: the judgement before the proposal
    edited: bool = False
    unread: bool = False  # no model was shown it

    @property
    def is_unmet(self) -> bool:
        return self.judgement == "repair" and not self.edited

    @property
    def is_in_doubt(self) -> bool:
        return self.source == REQUEST and self.judgement == "uncertain"


def discover(
    asker: RepairQuestions, package: RepairableSkill, request: str, failures: Sequence[Evidence]
) -> list[Requirement]:
    if asker.size.stepwise:
        return _sentence_by_sentence(asker, package, request, failures)
    failed = failures_text(failures, asker.room // 6)
    for attempt in range(2):  # everything else rests on this one reply
        answer = asker.ask(
            "Discover",
            attempt=attempt,
            request=request,
            documentation=asker.noting(*package.documentation(request, asker.room)),
            code=asker.noting(*package.code(request, asker.room, failed)),
            failures=failed,
        )
        if answer:
            break
    certain = "\n".join(f"{f.task}\n{f.feedback}" for f in failures if f.verdict != HINT)
    sources = {REQUEST: request, **package.pages, CHECK: certain}
    found = [
        Requirement(
            one_line(item.text, 600),
            next((name for name, text in sources.items() if quotes(item.quote, text)), NOWHERE),
            item.quote,
            one_line(item.node),
        )
        for item in (answer["requirements"] if answer else [])
        if item.text.strip()
    ]
    unasked = [r for r in dict.fromkeys(found) if r.source != REQUEST][:_MOST_UNASKED]
    found = [r for r in dict.fromkeys(found) if r.source == REQUEST or r in unasked]
    if package.owners_request and not any(r.source == REQUEST for r in found):
        # Or a list that overlooks the request would let it pass for done.
        found.append(Requirement(one_line(request, 600), REQUEST, request))
    return found


def stated_in(request: str) -> list[str]:
    return (statements(request) or [one_line(request, 600)])[:_MOST_FROM_THE_REQUEST]


def named_in(failure: Evidence, package: RepairableSkill) -> list[ScriptNode]:
    """The nodes that a traceback passes through, the last line named first."""
    places = re.findall(r"([\w.-]+)(?:\", line |: line |:)(\d{1,7})", failure.feedback)
    if "Traceback" in failure.feedback:
        places.reverse()  # Python names the innermost frame last, and Node first
    return [
        node
        for name, line in places
        for node in package.nodes
        if posixpath.basename(node.path) == name and int(line) in node.lines
    ]


def _sentence_by_sentence(
    asker: RepairQuestions, package: RepairableSkill, request: str, failures: Sequence[Evidence]
) -> list[Requirement]:
    """A small model cannot list requirements. It only picks each one's node from a few."""
    stated = dict.fromkeys(stated_in(request), REQUEST)
    promised = {
        sentence: path
        for path, text in package.pages.items()
        for sentence in statements(split_document(text).body)
        if len(telling_words(sentence) & telling_words(request)) > 2 and sentence not in stated
    }
    likeliest = ranked(request, {sentence: sentence for sentence in promised})
    stated |= {sentence: promised[sentence] for sentence in likeliest[:_MOST_FROM_PAGES]}
    found = [
        Requirement(one_line(text, 600), source, text, _locate(asker, package, text))
        for text, source in stated.items()
    ]
    for failure in [f for f in failures if f.verdict != HINT][:_MOST_FROM_CHECKS]:
        if nodes := named_in(failure, package):
            text = f"This must work: {one_line(str(failure.task), 200)}"
            found.append(Requirement(text, CHECK, str(failure.task), nodes[0].id))
    rest = statements(package.owners_request)[_MOST_FROM_THE_REQUEST:]
    why = f"A small model reads only the first {_MOST_FROM_THE_REQUEST} sentences of a request."
    return found + [
        Requirement(one_line(x, 600), REQUEST, x, reason=why, unread=True) for x in rest
    ]


def _locate(asker: RepairQuestions, package: RepairableSkill, text: str) -> str:
    if ABOUT_PAGES.match(text):
        return ""
    shortlist = package.likeliest(text)[:_SHORTLIST]
    called = [n for n in shortlist if re.search(rf"`{re.escape(n.name)}(\(|`)", text)]
    if len(called or shortlist) <= 1:
        return next((node.id for node in called or shortlist), "")
    share = asker.room // len(shortlist) // 2
    answer = asker.ask(
        "Locate",
        choices={"node": [*(node.id for node in shortlist), "none"]},
        code="\n\n".join(f"id: {node.id}\n{clip(node.text, share)}" for node in shortlist),
        requirement=one_line(text, 600),
    )
    return answer["node"] if answer and answer["node"] != "none" else ""
