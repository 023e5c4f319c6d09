"""Put what a gate found into the form that the journal keeps."""

from collections.abc import Sequence

from gskill.evolve.search.guard import Regressions
from gskill.experiment.objective import Objective
from gskill.experiment.results import PairedResult
from gskill.journal import events


def gate_findings(
    objective: Objective,
    results: Sequence[PairedResult],
    found: Regressions,
    unsteady: list[str],
) -> events.Json:
    """Return the fields of a "gate" event that its attempts decide. Empty ones are left out."""
    fields: events.Json = {}
    if found.broken:
        fields["broken"] = found.broken
    if found.unchecked:
        fields["unchecked"] = found.unchecked
    if unsteady:
        fields["unsteady"] = unsteady
    # A result is a task, two scores and two costs. The journal keeps the costs apart.
    if objective.name == "rules":
        fields["rules_gained"] = [pair.rules_gained for pair in results]
    elif objective.counts_cost:
        fields["costs"] = [(pair.cost_before, pair.cost_after) for pair in results]
    if found.objection:
        fields["objection"] = found.objection
    fields["pairs"] = [pair[:3] for pair in results]
    return fields
