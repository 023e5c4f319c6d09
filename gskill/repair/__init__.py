"""`gskill repair`: make a skill's scripts and pages meet a request."""
