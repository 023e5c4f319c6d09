"""Load, edit, validate and export skill trees."""
