"""Everything that is said about a search, worked out from its journal alone."""

from collections import Counter
from dataclasses import asdict
from statistics import fmean
from typing import Any

from gskill.core.errors import InputError
from gskill.core.model import Usage
from gskill.core.skill import Skill
from gskill.core.stats import Comparison, Pair, compare
from gskill.core.tree import load_tree
from gskill.journal.journal import Event, Journal


class Summary:
    """Of a finished run, or of one so far."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.header = journal.events[0]
        if kind := self.header.get("kind"):
            raise InputError(
                f"That run was made by `gskill {kind}`, and is no search. See `gskill report`."
            )
        self.rollouts = journal.of_kind("rollout")
        self.gates = journal.of_kind("gate")
        self.start_digest: str = self.header["skill"]
        winners = [gate["challenger"] for gate in self.gates if gate["passed"]]
        self.best_digest: str = winners[-1] if winners else self.start_digest
        finishes, allowances = journal.of_kind("finish"), journal.of_kind("allowance")
        self.allowance = allowances[-1] if allowances else None
        current = finishes and self.allowance and finishes[-1]["leg"] == self.allowance["leg"]
        self.finish = finishes[-1] if current else None
        self._scores: dict[str, dict[str, list[Event]]] = {}
        for event in self.rollouts:
            if event["score"] is not None:
                by_task = self._scores.setdefault(event["skill"], {})
                by_task.setdefault(event["task"], []).append(event)
        self.test = compare(self.test_pairs())
        val = self.header["splits"]["val"]
        self.val = compare(self._pairs(self.start_digest, self.best_digest, val))

    @property
    def passed_gate(self) -> bool:
        return self.best_digest != self.start_digest

    @property
    def verdict(self) -> str | None:
        """None until the run has finished."""
        if self.finish is None:
            return None
        if not self.passed_gate:
            return "no_improvement"
        return self.test.verdict if self.test else "inconclusive"

    @property
    def control(self) -> Comparison | None:
        """The best skill against the skill of generic advice."""
        return compare(self.test_pairs("control"))

    @property
    def by_author(self) -> dict[str, Comparison | None]:
        """Of a search on a suite: the test split's own cases apart from the model-written."""
        if "suite" not in self.header:
            return {}
        written, pairs = set(self.header["suite"]["model_written"]), self.test_pairs()
        return {
            "own": compare(pair for pair in pairs if pair[0] not in written),
            "model_written": compare(pair for pair in pairs if pair[0] in written),
        }

    @property
    def looks(self) -> int:
        """How many different skills this run has taken to the test split."""
        return len({event["skills"]["best"] for event in self.journal.of_kind("unseal")})

    @property
    def structural_rejections(self) -> dict[str, int]:
        return dict(Counter(event["reason"] for event in self.journal.of_kind("rejection")))

    @property
    def usage(self) -> Usage:
        return self.journal.usage

    def skill(self, digest: str) -> Skill:
        blobs = self.journal.blobs
        evals = load_tree(self.header["evals"], blobs)
        return Skill(load_tree(digest, blobs).files, evals, self.header["folder_name"])

    def effort(self, digest: str) -> tuple[float, float] | None:
        """Mean tokens and seconds of a skill's test rollouts."""
        by_task = self._scores.get(digest, {})
        tasks = self.finish["tasks"] if self.finish else []
        events = [event for task in tasks for event in by_task.get(task, ())]
        if not events:
            return None
        tokens = fmean(Usage(**event["usage"]).tokens for event in events)
        return tokens, fmean(event["seconds"] for event in events)

    def as_json(self) -> dict[str, Any]:
        test, control, usage = self.test, self.control, self.usage
        return {
            "best_digest": self.best_digest,
            "verdict": self.verdict,
            "finished": self.finish is not None,
            "rollouts": len(self.rollouts),
            "unscored_rollouts": sum(event["score"] is None for event in self.rollouts),
            "proposals": len(self.journal.of_kind("proposal")),
            "structural_rejections": self.structural_rejections,
            "baseline": self._arm(self.start_digest, "before"),
            "best": self._arm(self.best_digest, "after"),
            "test": test and _difference(test),
            "against_control": control and _difference(control) | {"control": control.before},
            "test_by_author": {n: c and asdict(c) for n, c in self.by_author.items()} or None,
            "second_look": self.looks > 1,
            "earlier_looks": self.header.get("earlier_looks", 0),
            "model": self.header.get("model"),
            "stand_in": self.header.get("stand_in", False),
            "tokens": usage.tokens,
            "cost": usage.cost,
            "seconds": self.journal.seconds,
        }

    def _arm(self, digest: str, side: str) -> dict[str, float | None]:
        tokens, seconds = self.effort(digest) or (None, None)
        return {
            "val": getattr(self.val, side, None),
            "test": getattr(self.test, side, None),
            "tokens_per_task": tokens,
            "seconds_per_task": seconds,
        }

    def test_pairs(self, before: str = "baseline") -> list[Pair]:
        """Each test task's scores under one arm, and under the best skill."""
        if self.finish is None or before not in self.finish["skills"]:
            return []
        skills = self.finish["skills"]
        return self._pairs(skills[before], skills["best"], self.finish["tasks"])

    def _pairs(self, before: str, after: str, tasks: list[str]) -> list[Pair]:
        """Only tasks that both skills were scored on count, so the two rates are comparable."""
        old, new = self._scores.get(before, {}), self._scores.get(after, {})
        return [
            (task, fmean(e["score"] for e in old[task]), fmean(e["score"] for e in new[task]))
            for task in tasks
            if task in old and task in new
        ]


def _difference(comparison: Comparison) -> dict[str, Any]:
    fields = asdict(comparison)
    return {"difference": fields.pop("after") - fields.pop("before"), **fields}
