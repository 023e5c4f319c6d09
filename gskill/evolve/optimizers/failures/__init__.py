"""This package is the default search for a higher score. It learns from failed attempts.

It gathers cheap evidence on training tasks first, and pays for the held-out gate last. Start
reading at `search.py`. These words have one meaning throughout:

- A *task* is an index into `run.train`.
- An *episode* finds a failure, asks the proposer for an edit, and tests the edit (`learn.py`).
- A *duel* samples two skills on one task until the odds say which is better (`experiments.py`).
- A *lineage* is a skill, with the edits that made it and its scores so far (`lineage.py`).
- *Pruning* takes a kept edit out again if fresh attempts do as well without it (`prune.py`).
- The *sweep* looks for kept edits that help only the task that prompted them (`sweep.py`).

Unless a comment gives another source, each constant here is a judgement, tuned in the simulated
race (`gskill.evolve.simulation`). None was fitted to a real model.
"""
