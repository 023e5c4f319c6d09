"""The rollout function, the Run, its budget and its gate."""
