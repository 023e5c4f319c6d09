"""This package takes `gskill eval` from a request to a plan, a run and its reports."""
