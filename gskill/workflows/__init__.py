"""Commands that join several features, which may not import each other."""
