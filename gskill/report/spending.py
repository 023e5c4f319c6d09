"""The report of a run whose result is elsewhere: a forged suite, tasks, or a checklist."""

from pathlib import Path
from typing import Any

from gskill.journal import events
from gskill.journal.events import is_a
from gskill.journal.journal import Journal
from gskill.report.page import Headline, Page
from gskill.report.parts import RunReport, spent_figures
from gskill.report.words import count, dollars


class SpendingReport(RunReport):
    def __init__(self, folder: Path, journal: Journal, kind: str) -> None:
        super().__init__(folder)
        self._journal = journal
        self._kind = kind
        # A run that records no command records no end either.
        commands = journal.of_kind(events.CommandEvent)
        ended = is_a(journal.events[-1], events.EndEvent) or not commands
        self._ended = ended and not self.running

    def as_json(self) -> dict[str, Any]:
        usage = self._journal.usage
        spent = {"tokens": usage.tokens, "cost": usage.cost, "seconds": self._journal.seconds}
        return {**super().as_json(), "kind": self._kind, "finished": self._ended, **spent}

    def text(self) -> str:
        journal = self._journal
        state = "It has ended." if self._ended else self.state()
        spent = f"{count(journal.calls, 'model call')}, for {dollars(journal.usage.cost)}"
        return f"This run of `gskill {self._kind}` made {spent}. {state}"

    def page(self) -> Page:
        if self._ended:
            word = "Ended"
        elif self.running:
            word = "Running"
        else:
            word = "Stopped"
        figures = spent_figures(self._journal)
        headline = Headline(word, "plain", self.text())
        return Page(self._kind.capitalize(), self.folder.absolute().name, "", headline, figures, [])
