"""Which loads are missing or doubled, cycle by cycle."""
