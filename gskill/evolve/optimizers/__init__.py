"""Searches, each a plain function of a Run and a seeded generator."""
