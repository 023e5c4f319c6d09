"""What is said about a search or a comparison."""
