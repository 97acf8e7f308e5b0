"""What to tell someone about a catalog, and when to stay quiet."""
