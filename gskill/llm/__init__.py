"""The one metered gateway to models, DSPy on top of it, and the embedded model."""
