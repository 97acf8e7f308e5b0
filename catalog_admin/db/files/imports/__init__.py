"""Reading table exports and capture results. Whatever cannot be read for certain is refused."""
