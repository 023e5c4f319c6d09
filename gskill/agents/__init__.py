"""Who attempts a task."""
