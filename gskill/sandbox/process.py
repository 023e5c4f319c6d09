"""Plain processes with limits on time, output, memory and their number. This is not isolation."""

import os
from dataclasses import fields

from gskill.core.sandbox import Environment
from gskill.sandbox.base import BaseSandboxes
from gskill.sandbox.interpreter import find_interpreter
from gskill.sandbox.local import SYSTEM_PATH, Confinement, LocalSandbox, SandboxPaths


class ProcessSandboxes(BaseSandboxes):
    name = "process"
    isolated = False

    def _start(self, environment: Environment) -> LocalSandbox:
        find_interpreter(environment.python)  # slow the first time, so before there is a folder
        sandbox = LocalSandbox(self.owner, self.limits)
        layout = SandboxPaths(*(str(sandbox.folder / part.name) for part in fields(SandboxPaths)))
        system_path = os.environ.get("PATH", SYSTEM_PATH)
        with sandbox.starting():
            sandbox.start(environment, Confinement(layout, system_path=system_path))
        return sandbox
