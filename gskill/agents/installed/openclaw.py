"""OpenClaw."""

import json

from gskill.agents.installed.packages import NpmPackage
from gskill.agents.installed.program import (
    MADE_UP_KEY,
    PATIENCE_SECONDS,
    AgentProgram,
    ProgramLaunch,
    ProgramOutput,
    ProgramSetup,
)
from gskill.llm.apis.wire import CHAT, MESSAGES, RESPONSES

_APIS = {CHAT: "openai-completions", RESPONSES: "openai-responses", MESSAGES: "anthropic-messages"}


def launch(setting: ProgramSetup) -> ProgramLaunch:
    model = {
        "id": setting.model,
        "name": setting.model,
        "contextWindow": setting.context_tokens,
        "maxTokens": setting.reply_tokens,
        "reasoning": setting.thinks,
    }
    provider = {
        "api": _APIS[setting.api],
        "baseUrl": setting.relay + "/v1" * (setting.api != MESSAGES),
        "apiKey": MADE_UP_KEY,
        "timeoutSeconds": PATIENCE_SECONDS,
        "models": [model],
    }
    config = {"models": {"mode": "replace", "providers": {"gskill": provider}}}
    state = f"{setting.home}/.openclaw"
    command = [
        f"{setting.folders['node']}/bin/node",
        *(f"{setting.folders['openclaw']}/openclaw.mjs", "agent", "exec", "--json"),
        *(f"--message-file={setting.prompt_file}", f"--cwd={setting.workdir}"),
        *(f"--model=gskill/{setting.model}", f"--state-dir={state}", "--timeout=0"),
    ]
    return ProgramLaunch(command, {}, {".openclaw/openclaw.json": json.dumps(config)})


def parse(output: str) -> ProgramOutput:
    """It prints one summary at the end, and no steps."""
    try:
        summary, _ = json.JSONDecoder().raw_decode(output, f"\n{output}".index("\n{"))
    except ValueError:
        return ProgramOutput()
    error = (summary.get("error") or {}).get("message", "")
    return ProgramOutput(summary.get("final") or "", None, error)


_PACKAGE = NpmPackage(
    "openclaw",
    x64="openclaw@{}",
    arm64="openclaw@{}",
    # This asks for a script that tidies up after an upgrade, in a folder that is read-only.
    left_out=(".openclaw-lifecycle-pending",),
)
PROGRAM = AgentProgram("OpenClaw", [_PACKAGE], ".openclaw/skills", launch, parse, host="openclaw")
