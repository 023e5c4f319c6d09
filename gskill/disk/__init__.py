"""This machine's files: atomic writes, trees on disk, the cache folder."""
