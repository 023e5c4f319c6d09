"""Real rollouts on a repository's training tasks, with no search: what each took, and its trace.

    python benchmarks/rollouts.py FOLDER --model local --max-tokens 200 --max-steps 6

FOLDER is a repository where `gskill init` and `gskill tasks synth` have run.
"""

import argparse
import time
from pathlib import Path

from gskill.core.progress import Progress
from gskill.engine.meter import UsageMeter
from gskill.evolve.run import project_experiment
from gskill.journal.journal import Journal
from gskill.runs.session import Session


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="local")
    parser.add_argument("--agent", default="shell")
    parser.add_argument("--max-tokens", type=int)
    parser.add_argument("--max-steps", type=int)
    parser.add_argument("--count", type=int, default=4)
    arguments = parser.parse_args()
    overrides = {
        "model.name": arguments.model,
        "model.max_tokens": arguments.max_tokens,
        "agent.name": arguments.agent,
        "agent.max_steps": arguments.max_steps,
    }
    experiment = project_experiment(arguments.folder / "gskill.yaml", overrides)
    with Session(experiment.config, Progress()) as session:
        wallet = session.meter(Journal())
        (scoring,) = experiment.scorings(session, [experiment.arm]).values()
        for task in experiment.splits.train[: arguments.count]:
            tab, started = UsageMeter(wallet), time.monotonic()
            outcome = vars(scoring.evaluate(experiment.start, task, 0, tab))
            print(
                f"{task.id}: {outcome['verdict']}, {outcome['steps']} steps, "
                f"{tab.usage.input_tokens} tokens in, {tab.usage.output_tokens} out, "
                f"{time.monotonic() - started:.0f} s\n{outcome['trace']}\n",
                flush=True,
            )


if __name__ == "__main__":
    main()
