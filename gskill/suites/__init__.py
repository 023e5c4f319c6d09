"""Eval files of every format, read into Tasks."""
