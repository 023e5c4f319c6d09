"""This package writes cases from a skill for `gskill forge`, and grows suites for a search."""
