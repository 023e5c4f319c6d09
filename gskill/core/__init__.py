"""Value types, protocols, errors and statistics. No I/O."""
