"""Any other program, which is already in the task's environment and is started by a shell line."""

from gskill.agents.installed.program import (
    MADE_UP_KEY,
    AgentProgram,
    ProgramLaunch,
    ProgramOutput,
    ProgramSetup,
)
from gskill.core.text import clip

_SKILLS = ".agents/skills"
_ANSWER_CHARACTERS = 100_000


def program_for(line: str) -> AgentProgram:
    def launch(setting: ProgramSetup) -> ProgramLaunch:
        variables = {
            "GSKILL_MODEL": setting.model,
            "GSKILL_PROMPT_FILE": setting.prompt_file,
            "GSKILL_SKILLS_DIR": f"{setting.home}/{_SKILLS}",
            "OPENAI_BASE_URL": f"{setting.relay}/v1",
            "OPENAI_API_KEY": MADE_UP_KEY,
            "ANTHROPIC_BASE_URL": setting.relay,
            "ANTHROPIC_API_KEY": MADE_UP_KEY,
        }
        return ProgramLaunch(["sh", "-c", line], variables)

    return AgentProgram("The agent's command", (), _SKILLS, launch, parse)


def parse(output: str) -> ProgramOutput:
    return ProgramOutput(clip(output.strip(), _ANSWER_CHARACTERS))
