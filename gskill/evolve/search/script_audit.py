"""The part of a search's validator that holds for scripts, whoever proposed the change."""

from dataclasses import dataclass

from gskill.core.cases import CommandCheck
from gskill.core.digest import digest_json
from gskill.core.proposal import Reason, Rejection
from gskill.core.sandbox import Sandboxes, Workspace
from gskill.core.skill import Skill
from gskill.core.text import one_line
from gskill.journal import events
from gskill.journal.journal import Journal
from gskill.repair.revising.page_edits import new_mismatches
from gskill.repair.script_checks import run_checks, start_check
from gskill.scripts.index import index_of
from gskill.scripts.splice import check_names, check_signatures, parsed
from gskill.syntax.languages import is_script


@dataclass(frozen=True)
class ScriptAudit:
    """A new script must parse and start. A changed one must also keep its public signatures."""

    start: Skill
    sandboxes: Sandboxes | None
    workspace: Workspace
    journal: Journal

    def __call__(self, parent: Skill, candidate: Skill) -> None:
        changed = {
            path: file
            for path, file in parent.changes_to(candidate).items()
            if any(f and is_script(path, f) for f in (file, parent.files.get(path)))
        }
        if not changed:
            return
        first = index_of(self.start)
        for path, file in changed.items():
            if path in first.unread or (file is None and path in first.scripts):
                why = first.unread.get(path, "came with the skill")
                raise Rejection(Reason.NOT_EDITABLE, f"{path} {why}. Leave it as it is.")
            if file:
                script = parsed(path, file.data)
                check_names(index_of(parent).scripts.get(path), script)
                if path in first.scripts:
                    check_signatures(first, script)
        for mismatch in new_mismatches(parent, candidate):
            raise Rejection(Reason.COMMAND_MISMATCH, mismatch.message)
        index = index_of(candidate)
        for path in index.scripts if self.sandboxes else ():
            if changed.keys() & index.reach(path):
                self._check_starts(parent, candidate, path)

    def _check_starts(self, parent: Skill, candidate: Skill, path: str) -> None:
        failure = self._failure(candidate, path)
        if failure and not (path in parent.files and self._failure(parent, path)):
            detail = f"{path} must start, and answer --help, in the sandbox. {failure}"
            raise Rejection(Reason.SCRIPT_FAILS, detail)

    def _failure(self, skill: Skill, path: str) -> str:
        """Journaled, so that a resumed search takes the same turn."""
        assert self.sandboxes
        check = start_check(skill, path)
        if check is None:
            return "Give it a #! line, or write it in Python, JavaScript or shell."
        scripts = index_of(skill).reach(path)
        key = digest_json([path, {p: skill.files[p].digest for p in sorted(scripts)}])
        for event in self.journal.of_kind(events.ScriptStartEvent):
            if event["scripts"] == key:
                return str(event["failure"])
        in_workspace = CommandCheck(
            wording=check.wording, command=check.command, folder="workspace"
        )
        (result,) = run_checks(skill, [in_workspace], self.sandboxes, self.workspace)
        failure = "" if result.status == "pass" else result.evidence
        failure = one_line(failure if len(failure) < 600 else "..." + failure[-600:], 700)
        self.journal.append(events.ScriptStartEvent, path=path, scripts=key, failure=failure)
        return failure
