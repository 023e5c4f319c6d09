"""node:test, jest and vitest. An id is `file::suite > test`, with ` #2` on a repeated one."""

import posixpath
import re
import shlex
from collections.abc import Callable, Mapping

from gskill.checks.results import TestRun, home_of
from gskill.checks.runners import events
from gskill.checks.runners.base import MAX_SELECTION_BYTES, TestRunner, TestScript, TestSelection
from gskill.core.checks import TestSuite

_JEST_FLAGS = (
    '--reporters="$gskill_in/gskill_jest.cjs" --testSequencer="$gskill_in/gskill_jest.cjs" '
    "--ci --coverage=false --watch=false --watchAll=false --forceExit --bail=1000000"
)
_VITEST_FLAGS = '--reporter="$gskill_in/gskill_vitest.mjs"'
_NODE_OPTIONS = """\
export GSKILL_NODE_OPTIONS="$NODE_OPTIONS" gskill_hook="\\"$gskill_in/gskill_node.cjs\\""
export NODE_OPTIONS="$NODE_OPTIONS --require=$gskill_hook --test-reporter=$gskill_hook"
"""
_NODE_REPORTERS = re.compile(r"\s--test-reporter(?:-destination)?[= ][^\s)]+")
# `node --test` with nothing after it but flags and paths, which can give way to chosen paths.
_PLAIN_NODE = re.compile(
    r"((?:\w+=\S+ )*\S*node (?:[^;&|<>]* )?--test"
    r"(?: (?:--import|--require|-r|--loader|--conditions|--env-file|--test-timeout|"
    r"--test-concurrency) \S+| --[\w-]+=\S+| --(?:experimental|enable|no|expose)-[\w-]+)*)"
    r"(?: [^-\s;&|<>][^\s;&|<>]*)*"
)
# A workspace's command: `(cd a && vitest run) && (cd b && vitest run)`.
_PART = r"""\(cd ([\w./@+-]+) && ((?:[^()'"]|'[^']*'|"[^"]*")+)\)"""
_BUILD = re.compile(r"(npm|pnpm|yarn) run build")
# A hook removes the plan once it has read it, so each part is given a copy in its turn.
_KEEP_THE_PLAN = 'gskill_plan=$(cat "$GSKILL_PLAN"); rm "$GSKILL_PLAN"'
_RUN_A_PART = """\
printf '%s' "$gskill_plan" >"$GSKILL_PLAN"
(export GSKILL_EVENTS="$GSKILL_EVENTS-{number:04d}"; cd {folder} || exit
{script}
)
rm -f "$GSKILL_PLAN\""""
_PROTECTED = """
    test/ /spec/ __tests__/ __mocks__/ __fixtures__/ __snapshots__/ *.snap *.snapshot
    *.test.* *.spec.* *_test.* *-test.* test-*.*js test-*.*ts test.*js test.*ts
    package.json package.yaml package-lock.json yarn.lock pnpm-*.yaml .npmrc .yarnrc* .pnp.*
    node_modules node.config.json tsconfig*.json jsconfig.json .babelrc* babel.config.* .swcrc
    jest.* jest-* vitest.* vite.config.* setuptests.* postcss.config.* .postcssrc* .mocharc*
"""


def _launch(script: str, plan: TestSelection, hook: str) -> TestScript:
    script = f'export GSKILL_ROOT="$(pwd -P)" NO_COLOR=1\n{script}'
    return events.launch_with_hooks(script, plan, "gskill_events.cjs", hook)


def _with_flags(command: str, flags: str) -> str:
    through_npm = re.search(r"\bnpm (?!exec)(?!.* --( |$))[^;&|]*$", command)
    return f"{command.strip()} {'-- ' if through_npm else ''}{flags}"


def _in_each_part(command: str, plan: TestSelection, script_for: Callable[[str], str]) -> str:
    """Return the script for a command. A workspace's parts each get a report of their own."""
    if not re.fullmatch(f"{_PART}( && {_PART})*", command.strip()):
        return script_for(command)
    steps = [_KEEP_THE_PLAN]
    for number, (folder, inner) in enumerate(re.findall(_PART, command)):
        prefix = f"{posixpath.normpath(folder)}/".removeprefix("./")
        if _BUILD.fullmatch(inner):
            steps.append(f"(cd {folder} && {inner})")
        elif plan.only is None or any(test.startswith(prefix) for test in plan.only):
            steps.append(_RUN_A_PART.format(number=number, folder=folder, script=script_for(inner)))
    return "\n".join(steps)


def _parse(reports: Mapping[str, bytes], plan: TestSelection) -> TestRun:
    run = events.parse(reports, plan)
    for name in sorted(name for name in reports if name.startswith("events-")):
        part = events.parse({"events": reports[name]}, plan)
        for test, result in part.results.items():
            run.add(test, result)
        run.errors |= part.errors
        run.started |= part.started
    return run


def _launch_jest(suite: TestSuite, plan: TestSelection) -> TestScript:
    script = _in_each_part(suite.command, plan, lambda part: _with_flags(part, _JEST_FLAGS))
    return _launch(script, plan, "gskill_jest.cjs")


def _launch_vitest(suite: TestSuite, plan: TestSelection) -> TestScript:
    script = _in_each_part(suite.command, plan, lambda part: _with_flags(part, _VITEST_FLAGS))
    return _launch(script, plan, "gskill_vitest.mjs")


def _launch_node(suite: TestSuite, plan: TestSelection) -> TestScript:
    command = _narrowed_node(suite, plan) or _NODE_REPORTERS.sub("", suite.command)
    script = _in_each_part(command, plan, lambda part: _NODE_OPTIONS + part)
    return _launch(script, plan, "gskill_node.cjs")


def _narrowed_node(suite: TestSuite, plan: TestSelection) -> str | None:
    """The command for just the listed tests' files, if they can be named on its command line."""
    plain = _PLAIN_NODE.fullmatch(_NODE_REPORTERS.sub("", suite.command).strip())
    files = shlex.join(sorted({f"./{home_of(test)}" for test in plan.only or ()}))
    # Newer versions of node read each path as a glob.
    if not plain or not 0 < len(files) < MAX_SELECTION_BYTES or re.search(r"[\[{(*?]", files):
        return None
    return f"{plain[1]} {files}"


def _node_batches(suite: TestSuite, plan: TestSelection) -> list[tuple[str, ...]]:
    return plan.in_two(home_of) if _narrowed_node(suite, plan) else []


RUNNERS = {
    "node": TestRunner(_launch_node, _parse, _PROTECTED, _node_batches),
    "jest": TestRunner(_launch_jest, _parse, _PROTECTED),
    "vitest": TestRunner(_launch_vitest, _parse, _PROTECTED),
}
