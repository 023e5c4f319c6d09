"""Rollouts on Dask workers. The search, the budget and the journal stay with the driver."""
