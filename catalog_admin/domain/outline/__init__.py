"""Answering `status` and `check` on a large catalog without reading the packages of its routine runs."""
