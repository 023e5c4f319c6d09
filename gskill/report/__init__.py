"""From a journal to words and figures."""
