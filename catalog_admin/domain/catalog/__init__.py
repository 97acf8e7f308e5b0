"""A catalog's rows, settings and clock."""
