"""Flags that several commands share. Commands import everything else lazily, for a quick --help."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from gskill.cli import completion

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


def overrides(context: Context) -> dict[str, object]:
    """The config keys that the command's flags set."""
    from gskill.config.flags import overrides_from

    return overrides_from(context.params)
