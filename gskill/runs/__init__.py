"""The Session that every spending command opens, and run folders."""
