"""Where the sandbox differs from a developer's machine, and what may not be concluded from that."""
