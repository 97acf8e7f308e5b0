"""Reading a catalog."""
