"""Which reflector suits a model."""

from gskill.core.evidence import Proposer
from gskill.core.model import Model
from gskill.evolve.proposers.reflect import Reflector
from gskill.evolve.proposers.repository_view import RepositoryView
from gskill.evolve.proposers.rule_writer import RuleWriter
from gskill.evolve.proposers.scripts import WithScripts
from gskill.llm.settings import ModelSettings
from gskill.skills.validate import EditPolicy


def reflector_for(
    settings: ModelSettings, model: Model, policy: EditPolicy, view: RepositoryView | None = None
) -> Proposer:
    editable = [*policy.editable, *(f"but not {glob}" for glob in policy.frozen)]
    reflector: Proposer = (
        RuleWriter(model) if settings.is_small else Reflector(model, editable, view)
    )
    return WithScripts(reflector, model, policy, settings.is_small)
