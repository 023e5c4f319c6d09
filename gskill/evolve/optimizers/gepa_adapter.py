"""Run the real gepa package as an optimizer, scoring and proposing through a SearchRun."""

from collections.abc import Mapping, Sequence
from random import Random
from statistics import median
from typing import Any

from gskill.core.errors import BudgetExhausted
from gskill.core.rollout import Rollout
from gskill.core.skill import Skill
from gskill.engine.budget import gate_pairs
from gskill.evolve.search.run import SearchRun

_MINIBATCH = 3  # This is gepa's default.
_MINIBATCH_FOR_COSTS = 12  # The default is too few to tell costs apart.
_MOST_ROUNDS_WITHOUT_A_PROPOSAL = 100


def gepa_search(run: SearchRun, rng: Random) -> None:
    """Let gepa search, and send each candidate that it validates to the gate on those scores.

    Costs must be measured afresh, side by side, so where they count only its last best is gated.
    """
    import gepa

    adapter = _GepaAdapter(run)
    if run.rollouts_left - adapter.held_for_gate < len(run.val):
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
    if adapter.fatal_error:
        raise adapter.fatal_error
    if adapter.held_for_gate:
        run.gate(adapter.skills[result.best_candidate["skill"]])


class _GepaAdapter:
    """Implements gepa's adapter and logger. gepa sees a candidate as one text: a skill's digest."""

    def __init__(self, run: SearchRun) -> None:
        self.skills: dict[str, Skill] = {run.best.digest: run.best}
        self.fatal_error: Exception | None = None
        self.held_for_gate = 0  # In rollouts.
        self.minibatch = _MINIBATCH
        if run.objective.counts_cost:
            pairs = gate_pairs(run.rollouts_left, len(run.val), run.deterministic, counts_cost=True)
            self.held_for_gate = 2 * pairs
            fits_in_first_round = (run.rollouts_left - self.held_for_gate) // 2 - len(run.val)
            largest = min(_MINIBATCH_FOR_COSTS, len(run.train), fits_in_first_round)
            self.minibatch = max(_MINIBATCH, largest)
        costs = [rollout.cost for rollout in run.opening if rollout.cost]
        self._usual_cost = median(costs) if costs else 1.0
        self._run = run
        self._rounds_without_a_proposal = 0
        self._out_of_budget = False

    def should_stop(self, _state: object) -> bool:
        """Return whether to stop. gepa always finishes a round, so a whole one must still fit."""
        run = self._run
        self._rounds_without_a_proposal += 1
        spare = run.rollouts_left - self.held_for_gate
        rollouts_a_round = 2 * self.minibatch + len(run.val)
        if spare < rollouts_a_round or not run.proposals_left:
            return True
        if self.fatal_error or self._out_of_budget:
            return True
        return self._rounds_without_a_proposal > _MOST_ROUNDS_WITHOUT_A_PROPOSAL

    def evaluate(
        self, batch: list[str], candidate: Mapping[str, str], capture_traces: bool = False
    ) -> Any:
        """Score a candidate on a batch of tasks. Once the budget is gone, every score is zero."""
        import gepa

        run = self._run
        skill = self.skills[candidate["skill"]]
        scores = [0.0] * len(batch)
        rollouts = []
        try:
            rollouts = run.evaluate(skill, batch)
            scores = [run.objective.merit(rollout, self._usual_cost) for rollout in rollouts]
            if set(batch) == set(run.val) and not self.held_for_gate:
                run.gate(skill)
        except BudgetExhausted:
            self._out_of_budget = True
        return gepa.EvaluationBatch(outputs=scores, scores=scores, trajectories=rollouts)

    def make_reflective_dataset(self, _candidate: object, batch: Any, _components: object) -> Any:
        """Wrap the rollouts as gepa wants them. It hands them back to `propose_new_texts`."""
        return {"skill": [{"rollout": rollout} for rollout in batch.trajectories]}

    def propose_new_texts(
        self,
        candidate: Mapping[str, str],
        records: Mapping[str, Sequence[Mapping[str, Rollout]]],
        _components: object,
    ) -> dict[str, str]:
        """Ask the run's proposer for an edit. If there is none, return the same candidate."""
        self._rounds_without_a_proposal = 0
        skill = self.skills[candidate["skill"]]
        try:
            rollouts = [record["rollout"] for record in records["skill"]]
            skill = self._run.propose(skill, rollouts) or skill
        except BudgetExhausted:
            self._out_of_budget = True
        except Exception as error:
            self.fatal_error = error  # gepa would log it and go on.
        self.skills[skill.digest] = skill
        return {"skill": skill.digest}

    def log(self, message: str) -> None:
        """Discard gepa's messages, which it would otherwise print."""
