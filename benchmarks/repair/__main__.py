"""How often each method repairs a skill, and how often it leaves a clean one working.

    python -m benchmarks.repair --model NAME [--packages A,B] [--states S,T] [--arms A,B] [--runs N]
    python -m benchmarks.repair --model NAME --tasks FOLDER --output FOLDER

CONTRIBUTING.md describes the packages and the arms, and docs/benchmarks.md has the figures.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from benchmarks.repair.arms import ARMS
from benchmarks.repair.runner import Runner, SharedModel
from benchmarks.repair.scores import Result, table
from benchmarks.repair.tasks import STATES, Task, folder_tasks, own_task, package_names
from gskill.cli.output import Terminal, confirm_spending
from gskill.config.file import load_config
from gskill.config.flags import overrides_from
from gskill.core.errors import BudgetExhausted, GskillError, InputError
from gskill.core.sandbox import Environment, Sandboxes, Workspace
from gskill.core.text import printable
from gskill.engine.budget import Budget
from gskill.engine.meter import BudgetMeter, UsageMeter
from gskill.journal.journal import Journal
from gskill.llm.catalog import may_cost_money, prices_of
from gskill.llm.models import open_model
from gskill.sandbox.select import KINDS, choose_sandboxes


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.repair", description=__doc__.split("\n")[0]
    )
    add = parser.add_argument
    add("--model", required=True, help="a LiteLLM name, local, or a .gguf file")
    add("--api-base")
    add("--packages", help="names, with commas between them (default: all)")
    add("--states", help=f"of {','.join(STATES)} (default: all)")
    add("--arms", help=f"of {','.join(ARMS)} (default: all)")
    add("--runs", type=int, default=3)
    add("--tasks", type=Path, help="a SkillScriptBench task folder, or a folder of them")
    add("--output", type=Path, help="a new folder for the results and the revised packages")
    add("--temperature", type=float, default=0.7, help="of the embedded model")
    add("--max-tokens", type=int, help="cap on one reply")
    add("--max-cost", help="in dollars")
    add("--max-time", help="such as 9m")
    add("--sandbox", choices=KINDS, default="auto")
    add("--image", help="for Docker, with python, node and bash")
    add("--yes", action="store_true", help="spend money without asking")
    return parser.parse_args(argv)


def chosen(text: str | None, known: Iterable[str], what: str) -> list[str]:
    known = list(known)
    names = list(dict.fromkeys(text.split(","))) if text else known
    for name in names:
        if name not in known:
            raise InputError(f"There is no {what} {name!r}. Choose from: {', '.join(known)}.")
    return names


def tasks_for(args: argparse.Namespace) -> list[Task]:
    if args.runs < 1:
        raise InputError("--runs must be at least 1.")
    if args.output and args.output.exists():
        raise InputError(f"{args.output} exists. Name a new folder with --output.")
    if not args.tasks:
        names = chosen(args.packages, package_names(), "package")
        return [own_task(n, state) for n in names for state in chosen(args.states, STATES, "state")]
    if not args.output or args.packages or args.states:
        raise InputError("--tasks needs --output, and takes neither --packages nor --states.")
    return folder_tasks(args.tasks)


def check_programs(sandboxes: Sandboxes, environment: Environment, tasks: Sequence[Task]) -> None:
    """Without them every arm would fail, and the zeros would pass for results."""
    needed = {"bash", "python"}
    needed |= {"node" for task in tasks for path in task.skill.files if path.endswith(".js")}
    with sandboxes.open(Workspace(environment=environment)) as sandbox:
        for program in sorted(needed):
            if sandbox.exec([program, "--version"], timeout=60).exit_code:
                raise InputError(f"The sandbox has no {program}. Install it, or name an --image.")


def collect(
    coming: Iterable[Result], meter: UsageMeter, output: Path | None
) -> tuple[list[Result], int]:
    """The results so far, and the exit code, however the run ends."""
    results, start, tokens = [], time.monotonic(), 0
    try:
        for result in coming:
            results.append(result)
            seconds, used = time.monotonic() - start, meter.usage.tokens - tokens
            start, tokens = start + seconds, tokens + used
            verdict = {True: "pass", False: "fail", None: "no score"}[result.passed]
            line = (
                f"{result.package:14} {result.state or '':6} run {result.run} {result.arm:16} "
                f"{verdict}, {'unchanged' if result.unchanged else 'changed'}, "
                f"{seconds:.0f} s, {used:,} tokens{result.note and f' ({result.note})'}"
            )
            print(printable(line), flush=True)
            if output:
                row = {"format": 1, **asdict(result), "seconds": round(seconds, 1), "tokens": used}
                with (output / "results.jsonl").open("a", encoding="utf-8") as file:
                    file.write(json.dumps(row) + "\n")
    except (GskillError, KeyboardInterrupt) as error:
        print(printable(f"Stopped early. {error}"), flush=True)
        ended = isinstance(error, BudgetExhausted) and results
        return results, 0 if ended else getattr(error, "exit_code", 130)
    return results, 0


def run(args: argparse.Namespace) -> int:
    tasks, arms = tasks_for(args), chosen(args.arms, ARMS, "arm")
    flags = ("model", "api_base", "max_tokens", "max_cost", "max_time")
    overrides = overrides_from({flag: getattr(args, flag) for flag in flags})
    config = load_config(Path(os.devnull), overrides, folder=Path.cwd())
    settings, environment = config.model, Environment(image=args.image)
    plan = f"{len(tasks) * len(arms) * args.runs} attempts with {settings.label}"
    if args.max_cost and prices_of(settings) is None:
        raise InputError(f"{settings.name} has no known price. Use --max-time, not --max-cost.")
    if may_cost_money(settings) and not args.yes:
        confirm_spending(f"Make {plan}?")
    budget = Budget(max_cost=config.budget.max_cost, max_time=config.budget.max_time)
    meter = UsageMeter(BudgetMeter(Journal(), budget))
    with (
        closing(choose_sandboxes(args.sandbox, environment, needs_isolation=True)) as sandboxes,
        Terminal() as progress,
        open_model(settings, progress) as model,
    ):
        check_programs(sandboxes, environment, tasks)
        print(f"{plan}, in {sandboxes.name}", flush=True)
        if args.output:
            args.output.mkdir(parents=True)
        runner = Runner(
            *(SharedModel(model, meter), meter, sandboxes, environment),
            *(settings.size, args.temperature, args.output),
        )
        results, code = collect(runner.results(tasks, arms, args.runs), meter, args.output)
    if args.tasks:
        print(f"\nScore the packages in {args.output} with SkillScriptBench's own evaluator.")
    else:
        print(f"\n{table(results, arms, args.runs)}")
    return code


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return run(parse(argv))
    except GskillError as error:
        print(printable(str(error)), file=sys.stderr)
        return error.exit_code


if __name__ == "__main__":
    sys.exit(main())
