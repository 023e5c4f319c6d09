"""A model's part in making tasks: writing bugs, and writing issues."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gskill.agents.hiding import source_of
from gskill.core.errors import BudgetExhausted, Fault
from gskill.core.model import Meter, Model
from gskill.core.model_size import LARGE, ModelSize
from gskill.core.text import clip, one_line
from gskill.core.tree import File, Tree
from gskill.tasks.issues import FixText, names_of_tests
from gskill.tasks.mutation.edits import ByteEdit
from gskill.tasks.mutation.mutants import Mutant
from gskill.tasks.sites import Function

MODEL_WRITTEN = "model-written"

_REPLY_TOKENS = 2000
_LONGEST_CODE = 6000
_COMMENT = re.compile(rb"(?:^|\s)(?:#|//|/\*)")


@dataclass
class BugWriter:
    """Each method gives None for a reply that cannot be used, and once the budget is spent."""

    model: Model
    meter: Meter
    seed: int
    size: ModelSize = LARGE
    out_of_budget: bool = False

    def write_issue(
        self,
        symptoms: str,
        failures: Mapping[str, str],
        clean: Tree,
        secret: FixText,
        runner: str = "pytest",
    ) -> str | None:
        """The model never sees the bug, so all that it could give away is a lucky guess."""
        from gskill.tasks.signatures import WriteIssue

        names = names_of_tests(failures)
        telling = min(failures, key=lambda test: not failures[test])
        code = names.sub("example", source_of(telling, runner, clean.files))
        inputs = {"symptoms": symptoms, "test": clip(code, _LONGEST_CODE)}
        for attempt in range(2):
            if outputs := self.ask(WriteIssue, inputs, self.seed + attempt):
                title, body = one_line(outputs["title"]), clip(outputs["body"].strip(), 3000)
                issue = f"{title}\n\n{body}"
                if title and body and not secret.is_in(issue) and not names.search(issue):
                    return issue
        return None

    def write_bug(self, path: str, file: File, function: Function) -> Mutant | None:
        from gskill.tasks.signatures import WriteBug

        lines = file.data.split(b"\n")
        start = sum(len(line) + 1 for line in lines[: function.first_line - 1])
        source = b"\n".join(lines[function.first_line - 1 : function.last_line])
        shown = clip(source.decode(errors="replace").replace("\r\n", "\n"), _LONGEST_CODE)
        outputs = self.ask(WriteBug, {"function": shown}, self.seed)
        if not outputs:
            return None
        ending = "\r\n" if b"\r\n" in source else "\n"
        old, new = (
            outputs[side].strip().replace("\n", ending).encode(errors="replace")
            for side in ("old", "new")
        )
        hints = len(_COMMENT.findall(new)) > len(_COMMENT.findall(old))
        if not old or old == new or hints or source.count(old) != 1:
            return None
        start += source.index(old)
        reach = (function.first_line, function.last_line)
        return Mutant(MODEL_WRITTEN, path, file, ByteEdit(start, start + len(old), new), reach)

    def ask(self, signature: Any, inputs: dict[str, str], seed: int) -> dict[str, Any] | None:
        from gskill.llm.programs import outputs_of, request_for

        if self.out_of_budget:
            return None
        request = request_for(
            signature, inputs, brief=self.size.copies_preambles, seed=seed, max_tokens=_REPLY_TOKENS
        )
        try:
            return outputs_of(signature, self.model.ask(request, self.meter))
        except BudgetExhausted:
            self.out_of_budget = True
        except Fault as fault:
            if fault.policy.stops_run:
                raise
        return None
