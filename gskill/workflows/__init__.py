"""This package holds commands that join features, since features may not import each other."""
