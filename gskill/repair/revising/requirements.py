"""Find what the scripts are required to do, and the node that each requirement rests on."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from gskill.core.evidence import Evidence
from gskill.core.text import clip, one_line
from gskill.repair.revising.asking import RepairQuestions
from gskill.repair.revising.package import RepairableSkill, failures_text
from gskill.repair.revising.wording import quotes, ranked, statements, telling_words
from gskill.scripts.index import ScriptNode
from gskill.skills.frontmatter import split_document

Judgement = Literal["satisfied", "repair", "uncertain"]

# A requirement's source is one of these, or the path of a page.
REQUEST = "request"
CHECK = "check"
NOWHERE = ""

HINT = "hint"  # the verdict of Evidence from a check that a model wrote

_MOST_UNASKED = 16  # requirements that do not come from the request
# The rest bound the work of a small model.
_MOST_FROM_THE_REQUEST = 8
_MOST_FROM_PAGES = 2
_MOST_FROM_CHECKS = 2
_SHORTLIST = 4

ABOUT_PAGES = re.compile(r"(the |update )*`?(\S+\.md|docs|document(ation)?)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Requirement:
    """One behaviour that the skill must have, and how it was judged."""

    text: str
    source: str  # REQUEST, CHECK, a page's path, or NOWHERE if its quotation was not found
    quote: str  # the words of the source that require it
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
    """Return the requirements in the request, the pages and the failures, not yet judged."""
    if asker.size.stepwise:
        return _sentence_by_sentence(asker, package, request, failures)
    certain = [failure for failure in failures if failure.verdict != HINT]
    failed = "\n".join(f"{failure.task}\n{failure.feedback}" for failure in certain)
    sources = {REQUEST: request, **package.pages, CHECK: failed}
    found: list[Requirement] = []
    unasked = 0
    for item in _listed_by_the_model(asker, package, request, failures):
        source = _source_of(item.quote, sources)
        requirement = Requirement(one_line(item.text, 600), source, item.quote, one_line(item.node))
        if not requirement.text or requirement in found:
            continue
        if source != REQUEST:
            unasked += 1
        if source == REQUEST or unasked <= _MOST_UNASKED:
            found.append(requirement)
    if package.owners_request and not any(each.source == REQUEST for each in found):
        # Otherwise a list that overlooks the request would let it pass for done.
        found.append(Requirement(one_line(request, 600), REQUEST, request))
    return found


def _listed_by_the_model(
    asker: RepairQuestions, package: RepairableSkill, request: str, failures: Sequence[Evidence]
) -> list[Any]:
    failed = failures_text(failures, asker.room // 6)
    documentation, pages_left_out = package.documentation(request, asker.room)
    asker.note(pages_left_out)
    code, code_left_out = package.code(request, asker.room, failed)
    asker.note(code_left_out)
    # Everything else rests on this one reply, so a garbled one is asked for again.
    for attempt in range(2):
        answer = asker.ask(
            "Discover",
            attempt=attempt,
            request=request,
            documentation=documentation,
            code=code,
            failures=failed,
        )
        if answer:
            return list(answer["requirements"])
    return []


def _source_of(quote: str, sources: Mapping[str, str]) -> str:
    for name, text in sources.items():
        if quotes(quote, text):
            return name
    return NOWHERE


def stated_in(request: str) -> list[str]:
    """Return the first sentences of a request, or all of it if it has no whole sentence."""
    stated = statements(request) or [one_line(request, 600)]
    return stated[:_MOST_FROM_THE_REQUEST]


def named_in(failure: Evidence, package: RepairableSkill) -> list[ScriptNode]:
    """Return the nodes that a failure's traceback passes through, the innermost first."""
    places = re.findall(r"([\w.-]+)(?:\", line |: line |:)(\d{1,7})", failure.feedback)
    if "Traceback" in failure.feedback:
        places.reverse()  # Python names the innermost frame last, and Node first
    named = []
    for name, line in places:
        for node in package.nodes:
            if posixpath.basename(node.path) == name and int(line) in node.lines:
                named.append(node)
    return named


def _sentence_by_sentence(
    asker: RepairQuestions, package: RepairableSkill, request: str, failures: Sequence[Evidence]
) -> list[Requirement]:
    """Take each sentence for a requirement, since a small model cannot list them."""
    sources = dict.fromkeys(stated_in(request), REQUEST)
    sources |= _promised_by_pages(package, request)
    found = []
    for sentence, source in sources.items():
        node = _locate(asker, package, sentence)
        found.append(Requirement(one_line(sentence, 600), source, sentence, node))
    certain = [failure for failure in failures if failure.verdict != HINT]
    for failure in certain[:_MOST_FROM_CHECKS]:
        if nodes := named_in(failure, package):
            text = f"This must work: {one_line(str(failure.task), 200)}"
            found.append(Requirement(text, CHECK, str(failure.task), nodes[0].id))
    why = f"A small model reads only the first {_MOST_FROM_THE_REQUEST} sentences of a request."
    for sentence in statements(package.owners_request)[_MOST_FROM_THE_REQUEST:]:
        text = one_line(sentence, 600)
        found.append(Requirement(text, REQUEST, sentence, reason=why, unread=True))
    return found


def _promised_by_pages(package: RepairableSkill, request: str) -> dict[str, str]:
    """Return the pages' sentences that are nearest to the request, each with its page."""
    stated = stated_in(request)
    wanted = telling_words(request)
    page_of = {}
    for path, text in package.pages.items():
        for sentence in statements(split_document(text).body):
            if len(telling_words(sentence) & wanted) > 2 and sentence not in stated:
                page_of[sentence] = path
    likeliest = ranked(request, {sentence: sentence for sentence in page_of})
    return {sentence: page_of[sentence] for sentence in likeliest[:_MOST_FROM_PAGES]}


def _locate(asker: RepairQuestions, package: RepairableSkill, text: str) -> str:
    """Return the id of the node that a sentence is about, or nothing. The model picks from few."""
    if ABOUT_PAGES.match(text):
        return ""
    shortlist = package.likeliest(text)[:_SHORTLIST]
    if not shortlist:
        return ""
    called = [node for node in shortlist if re.search(rf"`{re.escape(node.name)}(\(|`)", text)]
    candidates = called or shortlist
    if len(candidates) == 1:
        return candidates[0].id
    share = asker.room // len(shortlist) // 2
    answer = asker.ask(
        "Locate",
        choices={"node": [*(node.id for node in shortlist), "none"]},
        code="\n\n".join(f"id: {node.id}\n{clip(node.text, share)}" for node in shortlist),
        requirement=one_line(text, 600),
    )
    if not answer or answer["node"] == "none":
        return ""
    return str(answer["node"])
