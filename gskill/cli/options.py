"""Flags that several commands share. Commands import everything else lazily, for a quick --help."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gskill.cli import completion
from gskill.core.errors import InputError

Json = Annotated[bool, Option("--json", help="Print one JSON document on stdout.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Spend money without asking first.")]
ConfigPath = Annotated[
    Path | None, Option("--config", metavar="FILE", help="The config. [default: gskill.yaml]")
]
SandboxKind = Annotated[
    str | None,
    Option(
        "--sandbox",
        metavar="KIND",
        help="auto, docker, bubblewrap or process.",
        autocompletion=completion.sandboxes,
    ),
]
ModelName = Annotated[
    str | None,
    Option("--model", metavar="NAME", help="A LiteLLM name, local, a .gguf file, or scripted."),
]
Provider = Annotated[
    str | None, Option("--provider", metavar="NAME", help="Prefix for --model: P/M.")
]
ApiBase = Annotated[str | None, Option("--api-base", metavar="URL", help="The model's endpoint.")]
ReflectionModel = Annotated[
    str | None,
    Option("--reflection-model", metavar="NAME", help="Who edits the skill. [default: --model]"),
]
MaxTokens = Annotated[int | None, Option("--max-tokens", metavar="N", help="Cap on one reply.")]
Seed = Annotated[int | None, Option("--seed", metavar="N", help="Seed of random choices.")]
Workers = Annotated[int | None, Option("--workers", metavar="N", help="How many to run at once.")]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Run rollouts on this Dask cluster.")
]
MaxRollouts = Annotated[
    int | None, Option("--max-rollouts", metavar="N", help="Cap on rollouts, the test's included.")
]
Candidates = Annotated[int | None, Option("--candidates", metavar="N", help="Cap on proposals.")]
MaxCost = Annotated[str | None, Option("--max-cost", metavar="DOLLARS", help="Cap on spending.")]
MaxTime = Annotated[
    str | None, Option("--max-time", metavar="TIME", help="Cap on time, such as 90m or 8h.")
]
AgentName = Annotated[
    str | None,
    Option(
        "--agent", metavar="NAME", help="Who attempts the tasks.", autocompletion=completion.agents
    ),
]
Objective = Annotated[
    str | None,
    Option(
        "--objective",
        metavar="NAME",
        help="score, cost, time or auto. [default: score]",
        autocompletion=completion.objectives,
    ),
]
SkillPath = Annotated[
    Path | None,
    Option("--skill", metavar="DIR", help="The starting skill. [default: an empty one]"),
]
RunDir = Annotated[
    Path | None, Option("--run-dir", metavar="DIR", help="Where to keep the run's record.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Print the plan and the likely cost, then stop.")]
Cases = Annotated[
    int | None, Option("--cases", metavar="N", help="Cap on forged cases. [default: 10]")
]
ErrorCases = Annotated[
    int | None,
    Option("--error-cases", metavar="N", help="How many of them are errors. [default: a fifth]"),
]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A run's folder.")]


def model_overrides(
    model: str | None,
    provider: str | None,
    api_base: str | None,
    max_tokens: int | None = None,
    reflection_model: str | None = None,
) -> dict[str, object]:
    if provider and not model:
        raise InputError("--provider needs --model. Pass both, or --model PROVIDER/MODEL.")
    return {
        "model.name": f"{provider}/{model}" if provider else model,
        "model.api_base": api_base,
        "model.max_tokens": max_tokens,
        "reflection_model.name": of_provider(provider, reflection_model),
        "reflection_model.max_tokens": max_tokens if reflection_model else None,
    }


def of_provider(provider: str | None, name: str | None) -> str | None:
    """A second model is --provider's too, unless it names a provider or needs none."""
    from gskill.config.settings import is_builtin

    if provider and name and "/" not in name and not is_builtin(name):
        return f"{provider}/{name}"
    return name


def budget_overrides(
    max_rollouts: int | None, candidates: int | None, max_cost: str | None, max_time: str | None
) -> dict[str, object]:
    return {
        "budget.max_rollouts": max_rollouts,
        "budget.candidates": candidates,
        "budget.max_cost": max_cost,
        "budget.max_time": max_time,
    }
