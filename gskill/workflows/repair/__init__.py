"""`gskill repair`: make a skill's scripts and pages meet a request."""

from gskill.proposers.repair.proposer import Method
from gskill.workflows.repair.run import Result, repair_skill

__all__ = ["Method", "Result", "repair_skill"]
