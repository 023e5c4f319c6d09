"""Runs a model's commands in the sandbox, within the attempt's limits, and keeps the transcript."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gskill.agents.limits import LimitedMeter
from gskill.core.sandbox import CommandResult, Sandbox
from gskill.core.text import clip
from gskill.core.transcript import Step

_BASH_OR_SH = 'exec "$(command -v bash || echo sh)" -c -- "$0" bash'
_PLAIN_OUTPUT = {"PAGER": "cat", "GIT_PAGER": "cat", "NO_COLOR": "1", "TERM": "dumb"}


def run_in_shell(
    sandbox: Sandbox, command: str, seconds: float, variables: Mapping[str, str]
) -> CommandResult:
    """Run a line of shell as an agent's own commands are run."""
    return sandbox.exec(
        ["sh", "-c", _BASH_OR_SH, command],
        timeout=seconds,
        variables={**_PLAIN_OUTPUT, **variables},
    )


@dataclass
class AgentShell:
    sandbox: Sandbox
    meter: LimitedMeter
    max_output: int
    variables: Mapping[str, str] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)

    def run(self, command: str, said: str = "") -> CommandResult:
        """A dead sandbox is raised from here, so no further call is paid for."""
        self.meter.check_time()
        seconds = min(self.meter.settings.command_timeout, self.meter.seconds_left)
        result = run_in_shell(self.sandbox, command, seconds, self.variables)
        output = clip(result.output.rstrip().replace("\0", "\ufffd"), self.max_output)
        if result.timed_out:
            output += f"\n(timed out after {seconds:.0f} s)"
        elif result.exit_code:
            output += f"\n(exit code {result.exit_code})"
        shown, failed = output.lstrip("\n"), result.exit_code != 0
        self.steps.append(Step("bash", command, shown, failed, said, self.meter.calls))
        self.meter.check_time()
        return result

    def refuse(self, command: str, problem: str, said: str = "") -> None:
        """Record a step that was lost because the model asked for it wrongly."""
        self.steps.append(Step("no command", command, problem, True, said, self.meter.calls))
