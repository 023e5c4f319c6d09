"""Other makers' coding agents, run inside the sandbox with gskill as their only model."""
