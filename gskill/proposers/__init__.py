"""Who edits a skill."""
