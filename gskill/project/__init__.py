"""Setting a repository up: init, doctor, clean, and making tasks."""
