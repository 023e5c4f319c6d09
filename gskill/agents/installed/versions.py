"""The pinned versions. An agent's is in each rollout's key, since another may score otherwise."""

VERSIONS = {
    "claude-code": "2.1.358",
    "codex": "0.177.3",
    "node": "24.24.0",
    "openclaw": "2026.9.6",
    "opencode": "1.19.5",
    "ripgrep": "1.18.0",
}
