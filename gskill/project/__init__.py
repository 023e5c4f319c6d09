"""This package sets a repository up: it has init, doctor, clean, and the making of tasks."""
