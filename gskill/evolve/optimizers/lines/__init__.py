"""The default search where cost is the objective: every line on trial at once."""
