"""Read a team's own Claude Code and Codex transcripts, and say what may be sent of them."""
