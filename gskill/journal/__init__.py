"""Append-only events and content-addressed blobs."""
