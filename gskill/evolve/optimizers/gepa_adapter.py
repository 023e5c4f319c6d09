"""The real gepa package, scoring and proposing through a Run."""

from collections.abc import Mapping, Sequence
from random import Random
from statistics import median
from typing import Any

from gskill.core.errors import BudgetExhausted
from gskill.core.rollout import Rollout
from gskill.core.skill import Skill
from gskill.engine.budget import gate_pairs
from gskill.evolve.search.run import SearchRun

_MINIBATCH, _COSTED_MINIBATCH = 3, 12  # gepa's default, which is too few to tell costs apart
_IDLE_ROUNDS = 100


def gepa_search(run: SearchRun, rng: Random) -> None:
    """Each candidate that gepa validates meets the gate on those scores.

    Costs must be measured afresh, side by side, so where they count only its last best is gated.
    """
    import gepa

    adapter = _GepaAdapter(run)
    if run.rollouts_left - adapter.held < len(run.val):
        return
    result = gepa.optimize(
        {"skill": run.best.digest},
        list(run.train),
        list(run.val),
        adapter=adapter,
        reflection_minibatch_size=adapter.minibatch,
        stop_callbacks=[adapter.should_stop],
        seed=rng.getrandbits(31),
        logger=adapter,
    )
    if adapter.fatal:
        raise adapter.fatal
    if adapter.held:
        run.gate(adapter.skills[result.best_candidate["skill"]])


class _GepaAdapter:
    """To gepa a candidate is one text, here the digest of a skill tree."""

    def __init__(self, run: SearchRun) -> None:
        self.skills: dict[str, Skill] = {run.best.digest: run.best}
        self.fatal: Exception | None = None
        self.held, self.minibatch = 0, _MINIBATCH
        if run.objective.counts_cost:
            self.held = 2 * gate_pairs(run.rollouts_left, len(run.val), run.deterministic, True)
            fits = (run.rollouts_left - self.held) // 2 - len(run.val)  # in the first round
            self.minibatch = max(_MINIBATCH, min(_COSTED_MINIBATCH, len(run.train), fits))
        self._usual_cost = median([r.cost for r in run.opening if r.cost] or [1.0])
        self._run = run
        self._idle = 0
        self._out_of_budget = False

    def should_stop(self, _state: object) -> bool:
        """gepa would pass its own cap to finish a round, so a round must fit before it starts."""
        run = self._run
        self._idle += 1
        spare = run.rollouts_left - self.held
        short = spare < 2 * self.minibatch + len(run.val) or not run.proposals_left
        return bool(short or self.fatal or self._out_of_budget or self._idle > _IDLE_ROUNDS)

    def evaluate(
        self, batch: list[str], candidate: Mapping[str, str], capture_traces: bool = False
    ) -> Any:
        import gepa

        scores, rollouts = [0.0] * len(batch), []
        try:
            rollouts = self._run.evaluate(self.skills[candidate["skill"]], batch)
            scores = [self._run.objective.merit(r, self._usual_cost) for r in rollouts]
            if set(batch) == set(self._run.val) and not self.held:
                self._run.gate(self.skills[candidate["skill"]])
        except BudgetExhausted:
            self._out_of_budget = True
        return gepa.EvaluationBatch(outputs=scores, scores=scores, trajectories=rollouts)

    def make_reflective_dataset(self, _candidate: object, batch: Any, _components: object) -> Any:
        return {"skill": [{"rollout": rollout} for rollout in batch.trajectories]}

    def propose_new_texts(
        self,
        candidate: Mapping[str, str],
        records: Mapping[str, Sequence[Mapping[str, Rollout]]],
        _components: object,
    ) -> dict[str, str]:
        self._idle = 0
        skill = self.skills[candidate["skill"]]
        try:
            skill = self._run.propose(skill, [r["rollout"] for r in records["skill"]]) or skill
        except BudgetExhausted:
            self._out_of_budget = True
        except Exception as error:
            self.fatal = error  # gepa would log it and go on
        self.skills[skill.digest] = skill
        return {"skill": skill.digest}

    def log(self, message: str) -> None:
        pass
