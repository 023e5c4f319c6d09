"""Rules that find fault with a skill without running it."""
