"""How each run turned out."""
