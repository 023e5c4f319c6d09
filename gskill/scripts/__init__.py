"""What a skill's scripts define, call and accept. They are parsed, and never run."""
