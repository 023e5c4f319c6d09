"""What each host loads of a repository's instructions. `registry.read_by` is the way in."""
