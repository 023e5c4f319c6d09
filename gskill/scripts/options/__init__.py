"""The options that a script accepts, read from its source."""
