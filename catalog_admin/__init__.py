"""Catalog Admin: a desktop program and commands for running a BimlCatalog."""

__version__ = "0.2.0"
