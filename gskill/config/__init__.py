"""This package reads the settings: gskill.yaml, variables, and the models that they name."""
