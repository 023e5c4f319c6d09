"""This package is the default search for a lower cost. It puts every line on trial at once.

Start reading at `search.py`. The *trial* is the whole experiment. A *pair* is two attempts at one
task, each with the lines that the other lacks. A *draft* is one request to the proposer for new
lines. The constants here are judgements, tuned in the simulated race (`gskill.evolve.simulation`).
"""
