"""Small edits that may be bugs. Each kind is written once, for every language."""
