"""`gskill forge`: cases written from a skill, and suites grown for a search."""
