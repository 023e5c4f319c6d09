"""The commands that a skill's pages document."""
