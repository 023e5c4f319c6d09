"""Who grades an attempt."""
