"""An earlier evaluation, as --rerun and --against use it."""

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
    journal = read_journal(folder)
    if not current_sitting(journal):
        raise InputError(
            f"{folder} holds no evaluation. Name the folder of one, or export that run's skill "
            "and name the skill."
        )
    return EvalResults(journal)


class EarlierEvaluation:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.results = read_results(folder)
        self._parts = {(part.id, part.layer, part.model): part for part in self.results.parts()}

    def part(self, case: str, layer: str, digest: str, model: str) -> LayerResult | None:
        """Its results for that case, unless the case has changed since."""
        part = self._parts.get((case, layer, model))
        return part if part and part.trials and part.plan["digest"] == digest else None

    def counterpart(self, model: str) -> str:
        """A run with one model is the baseline for any model, so an upgrade can be tested."""
        models = self.results.models
        return models[0] if model and len(models) == 1 else model

    def carry(self, part: LayerResult, journal: Journal) -> None:
        """Take over all its results for a rerun."""
        self.copy(part.trials, journal, carried=True)
        for event in self.results.of_kind(events.PreferenceEvent):
            if (event["case"], event["model"], "prompt") == (part.id, part.model, part.layer):
                journal.append(events.PreferenceEvent, **_fields(event))

    def copy(self, trials: Iterable[CaseRun], journal: Journal, **changed: Any) -> None:
        """With their blobs, so that the new run's folder stands alone."""
        blobs = self.results.journal.blobs
        for trial in trials:
            if trial.event["details"]:
                journal.blobs.put(blobs.get(trial.event["details"]))
                store_files(load_changes(trial.outputs, blobs), journal.blobs)
            journal.append(events.TrialEvent, **_fields(trial.event) | changed)


def _fields(event: Event) -> events.Json:
    return {key: value for key, value in event.items() if key not in ("event", "at")}
