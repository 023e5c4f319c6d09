"""From a skill to cases that measure it, and from a spec to a skill."""
