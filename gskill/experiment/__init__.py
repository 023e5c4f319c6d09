"""Comparing set-ups of an agent on the same tasks."""
