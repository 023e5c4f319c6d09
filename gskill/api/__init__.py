"""The public Python API. `gskill.__all__` names what is public."""
