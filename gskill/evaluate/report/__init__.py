"""This package reports on an evaluation, from its journal alone."""
