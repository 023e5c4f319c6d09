"""gskill's model, as the HTTP APIs that other programs expect."""
