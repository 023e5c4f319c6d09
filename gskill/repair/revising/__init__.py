"""The proposer that edits scripts: requirements, bound to syntax nodes, permit each edit."""
