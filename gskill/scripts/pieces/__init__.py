"""A script cut into the pieces that can be replaced."""
