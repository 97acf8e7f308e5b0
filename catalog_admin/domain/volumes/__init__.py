"""How many rows loads move, and how far their high-water marks have come."""
