"""The confirmation, and the ways that lead to it."""
