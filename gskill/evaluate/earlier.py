"""Read an earlier evaluation, for --rerun and --against."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gskill.core.errors import InputError
from gskill.core.tree import load_changes, store_files
from gskill.evaluate.evaluation import current_sitting
from gskill.evaluate.report.results import CaseRun, EvalResults, LayerResult
from gskill.journal import events
from gskill.journal.events import Event
from gskill.journal.journal import Journal, read_journal


def read_results(folder: Path) -> EvalResults:
    """Return the results in a run folder, or raise InputError if it holds no evaluation."""
    journal = read_journal(folder)
    if not current_sitting(journal):
        raise InputError(
            f"{folder} holds no evaluation. Name the folder of one, or export that run's skill "
            "and name the skill."
        )
    return EvalResults(journal)


class EarlierEvaluation:
    """Looks up an earlier run's results, and copies them into a new run's journal."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.results = read_results(folder)
        self._parts = {(part.id, part.layer, part.model): part for part in self.results.parts()}

    def part(self, case: str, layer: str, digest: str, model: str) -> LayerResult | None:
        """Return its results for that case, unless the case has changed since."""
        part = self._parts.get((case, layer, model))
        return part if part and part.trials and part.plan["digest"] == digest else None

    def counterpart(self, model: str) -> str:
        """Return the earlier model to compare this one with.

        A run with one model is the baseline for any model, so that an upgrade can be tested.
        """
        models = self.results.models
        return models[0] if model and len(models) == 1 else model

    def carry(self, part: LayerResult, journal: Journal) -> None:
        """Take over all its results for a rerun."""
        self.copy(part.trials, journal, carried=True)
        if part.layer != "prompt":
            return
        for event in self.results.of_kind(events.PreferenceEvent):
            if event["case"] == part.id and event["model"] == part.model:
                journal.append(events.PreferenceEvent, **_fields(event))

    def copy(self, trials: Iterable[CaseRun], journal: Journal, **changed: Any) -> None:
        """Copy runs into the journal with their blobs, so that its folder stands alone."""
        blobs = self.results.journal.blobs
        for trial in trials:
            if trial.event["details"]:
                journal.blobs.put(blobs.get(trial.event["details"]))
                store_files(load_changes(trial.outputs, blobs), journal.blobs)
            journal.append(events.TrialEvent, **_fields(trial.event) | changed)


def _fields(event: Event) -> events.Json:
    """Return an event's fields, without those that the journal adds."""
    return {key: value for key, value in event.items() if key not in ("event", "at")}
