"""Settings: gskill.yaml, variables, and the models that they name."""
