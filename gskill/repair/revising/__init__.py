"""Revise a skill with a model, until it meets a request.

`proposer.py` holds the order of work: mend the syntax, list the requirements, judge each one,
rewrite the code that is at fault, bring the pages in line, and confirm the result. A "node" is the
unit of repair: a function, a constant, or a run of imports or of loose statements. A small model
gets short questions with one decision each, where a large one gets the whole task at once.
"""
