"""A repository's bugs: where they come from, how they are stored and split."""
