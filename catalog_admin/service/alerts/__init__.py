"""Watching catalogs, and sending what is found."""
