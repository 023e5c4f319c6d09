"""The default search: cheap evidence from training tasks first, the gate last."""
