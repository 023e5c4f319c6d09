"""What is said about an evaluation, worked out from its journal alone."""
