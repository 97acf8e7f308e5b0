"""Setting up alerts."""
