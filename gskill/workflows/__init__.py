"""The config, and one file per user job that wires the parts together."""
