"""The statistics that every command shares, so that the same pairs give the same figures."""
