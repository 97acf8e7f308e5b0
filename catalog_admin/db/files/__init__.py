"""Catalogs in files: exports, captures, snapshots and the demo."""
