"""A local repository: its snapshot, what it is made of, and the environment its tests need."""
