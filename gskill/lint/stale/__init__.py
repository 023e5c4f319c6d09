"""This package finds what a page names that its repository no longer has."""
