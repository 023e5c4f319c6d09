"""`gskill evolve`, `compare` and `gskill.optimize`: the search for a better skill."""
