"""Validate the scripts that a candidate changes, whoever proposed the change."""

from dataclasses import dataclass

from gskill.core.cases import CommandCheck
from gskill.core.digest import digest_json
from gskill.core.proposal import Reason, Rejection
from gskill.core.sandbox import Sandboxes, Workspace
from gskill.core.skill import Skill
from gskill.core.text import one_line
from gskill.core.tree import File
from gskill.journal import events
from gskill.journal.journal import Journal
from gskill.repair.revising.page_edits import new_mismatches
from gskill.repair.script_checks import run_checks, start_check
from gskill.scripts.index import index_of
from gskill.scripts.splice import check_names, check_signatures, parsed
from gskill.syntax.languages import is_script

_CHARACTERS_OF_OUTPUT = 600
_LONGEST_FAILURE = 700


@dataclass(frozen=True)
class ScriptAudit:
    """Rejects a candidate whose scripts do not parse or start, or lose a public signature."""

    start: Skill
    sandboxes: Sandboxes | None
    workspace: Workspace
    journal: Journal

    def __call__(self, parent: Skill, candidate: Skill) -> None:
        changed = _changed_scripts(parent, candidate)
        if not changed:
            return
        for path, file in changed.items():
            self._check_source(parent, path, file)
        for mismatch in new_mismatches(parent, candidate):
            raise Rejection(Reason.COMMAND_MISMATCH, mismatch.message)
        if not self.sandboxes:
            return
        index = index_of(candidate)
        for path in index.scripts:
            # A script may be broken by a change to one that it imports.
            if changed.keys() & index.reach(path):
                self._check_starts(parent, candidate, path)

    def _check_source(self, parent: Skill, path: str, file: File | None) -> None:
        """Check one script without running it. `file` is None if it was deleted."""
        original = index_of(self.start)
        if path in original.unread or (file is None and path in original.scripts):
            why = original.unread.get(path, "came with the skill")
            raise Rejection(Reason.NOT_EDITABLE, f"{path} {why}. Leave it as it is.")
        if file:
            script = parsed(path, file.data)
            check_names(index_of(parent).scripts.get(path), script)
            if path in original.scripts:
                check_signatures(original, script)

    def _check_starts(self, parent: Skill, candidate: Skill, path: str) -> None:
        """Reject a script that does not start, unless it did not start in the parent either."""
        failure = self._failure(candidate, path)
        if failure and not (path in parent.files and self._failure(parent, path)):
            detail = f"{path} must start, and answer --help, in the sandbox. {failure}"
            raise Rejection(Reason.SCRIPT_FAILS, detail)

    def _failure(self, skill: Skill, path: str) -> str:
        """Return why the script does not start, or "" if it does.

        The answer is kept in the journal, so that a resumed search takes the same turn.
        """
        assert self.sandboxes
        check = start_check(skill, path)
        if check is None:
            return "Give it a #! line, or write it in Python, JavaScript or shell."
        scripts = index_of(skill).reach(path)
        digests = {script: skill.files[script].digest for script in sorted(scripts)}
        key = digest_json([path, digests])
        for event in self.journal.of_kind(events.ScriptStartEvent):
            if event["scripts"] == key:
                return str(event["failure"])
        in_workspace = CommandCheck(
            wording=check.wording, command=check.command, folder="workspace"
        )
        (result,) = run_checks(skill, [in_workspace], self.sandboxes, self.workspace)
        failure = "" if result.status == "pass" else result.evidence
        if len(failure) >= _CHARACTERS_OF_OUTPUT:
            failure = "..." + failure[-_CHARACTERS_OF_OUTPUT:]
        failure = one_line(failure, _LONGEST_FAILURE)
        self.journal.append(events.ScriptStartEvent, path=path, scripts=key, failure=failure)
        return failure


def _changed_scripts(parent: Skill, candidate: Skill) -> dict[str, File | None]:
    """Return the changed files that are scripts, or that were scripts before the change."""
    changed = {}
    for path, file in parent.changes_to(candidate).items():
        versions = (file, parent.files.get(path))
        if any(version and is_script(path, version) for version in versions):
            changed[path] = file
    return changed
