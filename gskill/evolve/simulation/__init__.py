"""A simulated repository, for comparing searches. It says nothing about any model."""
