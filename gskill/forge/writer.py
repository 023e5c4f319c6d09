"""Have a model write cases, one to a reply, so that a bad reply loses only one."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from gskill.checks.scripted import check_text
from gskill.core.cases import CaseCheck, Group, RubricCheck, TextCheck, TextPattern
from gskill.core.errors import InputError
from gskill.core.model_size import LARGE, ModelSize
from gskill.core.sandbox import Workspace
from gskill.core.task import Task
from gskill.core.text import clip, clip_together, one_line
from gskill.core.tree import File, Tree
from gskill.engine.jobs import Job
from gskill.forge.claims import TestableClaim
from gskill.forge.needs import first_unmet
from gskill.forge.pages import subject_of
from gskill.forge.settings import near_miss_scene, request_scene
from gskill.forge.subject import ForgeNotes, SkillUnderTest
from gskill.forge.templates import checks_from, label, trigger_case
from gskill.forge.words import plain
from gskill.skills.paths import path_faults
from gskill.suites.inputs import inside
from gskill.suites.suite import Case

# A signature, its inputs and the request's options, to its outputs as JSON; None if garbled.
Ask = Callable[[Any, dict[str, str], dict[str, Any]], Job[dict[str, Any] | None]]

KINDS = {
    "normal": "An ordinary request.",
    "edge": "An edge case: unusual, very short or borderline input that must still be handled.",
    "error": "An error case: something is missing, malformed or contradictory in the request.",
}
_TRIGGERS = {
    True: "It says in a few words what has happened, and then asks for that job to be done.",
    False: "A near miss: it uses some of the same words, but asks for quite another job.",
}
_ON_A_PAGE = " Ask for a job that this page governs, and check what only this page teaches."
_MANNERS = (
    *("is in a hurry", "is formal", "is new to the job", "gives figures", "makes a typo or two"),
    *("is a manager", "is chatty", "asks for a colleague", "hints at it", "asks a question"),
)
SKILL_CHARACTERS, _MODEL_CHARACTERS = 60_000, 6_000
_EARLIER = 20
_VARIED = 0.9


@dataclass(frozen=True)
class CaseWriter:
    subject: SkillUnderTest
    ask: Ask
    ledger: ForgeNotes
    size: ModelSize = LARGE
    seed: int = 0
    models: Sequence[Case] = ()  # a person's cases, to write more of their kind
    rules: tuple[CaseCheck, ...] = ()  # checks that every answer must pass

    def case(
        self, source: TestableClaim, kind: str, number: int, earlier: list[Case]
    ) -> Job[Case | None]:
        case_id = self.subject.case_id(source.kind if kind == "normal" else kind, number)
        write = self._plain_case if self.size.stepwise else self._whole_case
        case = yield from write(case_id, source, kind, earlier)
        if case is None:
            return None
        if need := first_unmet(case.task.prompt or ""):
            self.ledger.drop(case_id, "cannot-run", f"It needs {need}, which no sandbox has.")
            return None
        rules = () if kind == "error" else self.rules
        checks = tuple(dict.fromkeys([*case.task.checks, *rules]))
        task = replace(case.task, checks=checks, tags=(kind,))
        case = replace(case, task=task, name=label(source), source=source.kind, page=source.page)
        return replace(case, model_written=True)

    def review(self, case: Case, attempt: Mapping[str, Any]) -> Job[dict[str, Any] | None]:
        """Ask if a case is `wrong`, given the record of a failed attempt with the skill."""
        from gskill.forge.signatures import ReviewCase

        files = case.task.workspace.tree.files
        given = [case.task.prompt or "", *(f"{p}:\n{file.text}" for p, file in files.items())]
        inputs = {
            "skill": self._skill(case.page),
            "request": "\n\n".join(given),
            "answer": attempt["answer"] or "(It gave none.)",
            "failed": "\n".join(f"- {check}" for check in failed_checks(case, attempt)),
        }
        return (yield from self.ask(ReviewCase, inputs, {}))

    def _skill(self, page: str) -> str:
        """Return SKILL.md and `page`, then as many of the other pages as fit whole."""
        pages, room, shown = self.subject.pages, SKILL_CHARACTERS, []
        needed = dict.fromkeys([self.subject.skill.main_path, *filter(None, [page])])
        for path, text in clip_together({path: pages[path] for path in needed}, room).items():
            if text != pages[path]:
                self.ledger.note(
                    f"{path} is too long to show the model whole. It read the start, the end, and "
                    "the section that each case tests."
                )
            shown.append(f'<page path="{path}">\n{text}\n</page>' if len(pages) > 1 else text)
            room -= len(text)
        for path in (path for path in pages if path not in needed):
            fits = len(pages[path]) <= room
            room -= len(pages[path]) * fits
            text = pages[path] if fits else "(Not shown. Test nothing that depends on it.)"
            shown.append(f'<page path="{path}">\n{text}\n</page>')
        return "\n".join(shown)

    def _passage(self, source: TestableClaim) -> str:
        place = f"From {source.page}:" * bool(source.page)
        if len(source.text) > SKILL_CHARACTERS:
            self.ledger.note(f"The model read only a part of the long section {label(source)}.")
        return "\n".join(filter(None, [place, source.heading, clip(source.text, SKILL_CHARACTERS)]))

    def trigger(self, wanted: bool, number: int, earlier: list[Case]) -> Job[Case | None]:
        case = trigger_case(self.subject, "", wanted, number, "frontmatter.description")
        situations = self.subject.of_kind("when_to_use" if wanted else "when_not_to_use")
        kind = _TRIGGERS[wanted]
        if number <= len(situations):
            kind += f" The situation: {one_line(plain(situations[number - 1].text))}"
        # Prompts that are written side by side cannot see one another, and would be alike.
        if not self.size.stepwise:
            kind += f" The user {_MANNERS[number % len(_MANNERS)]}."
        prompt = yield from self._request(case.task.id, kind, earlier, near_miss=not wanted)
        if prompt is None:
            return None
        return replace(case, task=replace(case.task, prompt=prompt), model_written=True)

    def _plain_case(
        self, case_id: str, source: TestableClaim, kind: str, earlier: list[Case]
    ) -> Job[Case | None]:
        """Write a case for which the model gives only the request.

        The checks come from the skill's text. Taken from an answer, they would flatter the skill.
        """
        wish = f"{_TRIGGERS[True]} {KINDS[kind]}"
        if source.kind == "when_to_use":
            wish += f" The situation: {one_line(plain(source.text))}"
        wish += f" It is about: {subject_of(source.page)}." * bool(source.page)
        prompt = yield from self._request(case_id, wish, earlier)
        if prompt is None:
            return None
        if self.rules and kind != "error":
            return Case(Task(case_id, prompt))
        shapes = [each for each in self.subject.of_kind("output_format", source.page) if each.block]
        basis = shapes[0] if shapes and source.kind != "anti_example" else source
        return Case(Task(case_id, prompt, checks=checks_from(self.subject, basis, case_id, prompt)))

    def _request(
        self, case_id: str, kind: str, earlier: list[Case], near_miss: bool = False
    ) -> Job[str | None]:
        from gskill.forge.signatures import WriteRequest

        job, ending = self.subject.unnamed(one_line(self.subject.description, 1024)), ""
        options: dict[str, Any] = {}
        if self.size.stepwise:
            rng = Random(f"{self.seed} {case_id} setting")
            scene = near_miss_scene(job, rng) if near_miss else request_scene(kind, rng)
            inputs, ending = {"job": job, "kind": scene.wish}, scene.ending
            patterns = {"message": scene.pattern}
            options = {"max_tokens": self.size.request_tokens, "patterns": patterns}
        else:
            inputs = {"job": job, "earlier": self._earlier(case_id, earlier), "kind": kind}
        outputs = yield from self._outputs(case_id, WriteRequest, inputs, **options)
        return None if outputs is None else f"{outputs['message'].strip()} {ending}".strip()

    def _whole_case(
        self, case_id: str, source: TestableClaim, kind: str, earlier: list[Case]
    ) -> Job[Case | None]:
        from gskill.forge.signatures import WriteCase

        inputs = {
            "skill": self._skill(source.page),
            "models": clip("\n\n".join(map(_shown, self.models[:5])), _MODEL_CHARACTERS),
            "earlier": self._earlier(case_id, earlier),
            "passage": self._passage(source),
            "kind": KINDS[kind] + _ON_A_PAGE * bool(source.page),
        }
        outputs = yield from self._outputs(case_id, WriteCase, inputs)
        if outputs is None:
            return None
        if outputs["needs"]:
            needs = ", ".join(outputs["needs"])
            self.ledger.drop(case_id, "cannot-run", f"The model says that it needs {needs}.")
            return None
        files = {inside(f["path"]) or "": File(f["content"].encode()) for f in outputs["files"]}
        if {"", "."} & files.keys() or any(path_faults(Tree(files))):
            self.ledger.drop(case_id, "garbled", "The model gave an input file an unsafe path.")
            return None
        answer = outputs["answer"].strip()
        groups: tuple[Group, ...] = ("goal", "instruction")
        checks = [
            _check(item["statement"].strip(), item["regex"], group, answer)
            for group in groups
            for item in outputs[group]
            if item["statement"].strip()
        ]
        workspace = Workspace(Tree(dict(sorted(files.items()))))
        task = Task(case_id, outputs["request"].strip(), workspace, tuple(checks))
        return Case(task, expected=answer)

    def _outputs(
        self, case_id: str, signature: Any, inputs: dict[str, str], **options: Any
    ) -> Job[dict[str, Any] | None]:
        seed = Random(f"{self.seed} {case_id}").getrandbits(28)
        options |= {"temperature": _VARIED, "seed": seed}
        outputs = yield from self.ask(signature, inputs, options)
        if outputs is None:
            self.ledger.drop(case_id, "garbled", "The model's reply was garbled or cut off.")
        return outputs

    def _earlier(self, case_id: str, earlier: list[Case]) -> str:
        shown = Random(f"{self.seed} {case_id}").sample(earlier, min(len(earlier), _EARLIER))
        return "\n".join(f"- {one_line(case.task.prompt or '', 200)}" for case in shown)


def _check(statement: str, regex: str, group: Group, answer: str) -> CaseCheck:
    """Return a check for one statement that the writer made.

    A pattern is trusted only if it accepts the writer's own answer, and not an empty one.
    """
    scripted = TextCheck(wording=statement, group=group, match=TextPattern(regex, "regex"))
    try:
        if [check_text(scripted, text).status for text in (answer, "")] == ["pass", "fail"]:
            if re.escape(regex).replace("\\ ", " ") == regex:
                return replace(scripted, match=TextPattern(regex, ignore_case=True))
            return scripted
    except InputError:
        pass
    return RubricCheck(wording=statement, group=group, reference=answer)


def failed_checks(case: Case, attempt: Mapping[str, Any]) -> list[str]:
    results = zip(case.checks, attempt["checks"], strict=False)
    return [
        f"{c.wording.rstrip('.')}: {r['evidence']}" for c, r in results if r["status"] != "pass"
    ]


def _shown(case: Case) -> str:
    def line(check: CaseCheck) -> str:
        match = getattr(check, "match", None)
        return f"- {check.group}: {check.wording}" + (f" ({match.pattern})" if match else "")

    return "\n".join([f"Request: {clip(case.task.prompt or '', 600)}", *map(line, case.checks)])
