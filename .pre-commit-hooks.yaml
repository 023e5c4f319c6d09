- id: gskill-lint
  name: gskill lint
  description: Find faults in Agent Skills without running them.
  entry: gskill lint
  language: python
  # Deleting any file can break a link, so every skill is checked on every commit.
  pass_filenames: false
  always_run: true
