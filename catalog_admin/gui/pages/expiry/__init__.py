"""The Expiry page."""
