"""Changing a catalog, directly or by script."""
