"""Places to run untrusted commands: Docker, bubblewrap, a plain process."""
