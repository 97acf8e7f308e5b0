"""Connecting to SQL Server."""
