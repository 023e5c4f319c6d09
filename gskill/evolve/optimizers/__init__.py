"""This package holds the optimizers. Each is a function of a run and a seeded generator."""
