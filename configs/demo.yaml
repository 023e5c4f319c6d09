# `gskill demo`: 28 bugs in fixtures/kvtools, sized for the embedded model on a laptop.
version: 1
skill:
  name: kvtools-fixer
  description: Explains the conventions of the kvtools library. Use when fixing a bug in kvtools.
agent: one-call
model:
  name: local
  max_tokens: 400
budget:
  max_rollouts: 96
  candidates: 8
