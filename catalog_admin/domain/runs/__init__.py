"""What each start did, from its own rows alone: load, skip, nothing, or hang."""
