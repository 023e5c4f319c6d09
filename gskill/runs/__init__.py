"""This package holds the Session that every spending command opens, and manages run folders."""
