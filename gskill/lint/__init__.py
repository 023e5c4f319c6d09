"""This package holds the rules that find fault with a skill without running it."""
