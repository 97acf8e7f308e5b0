"""What the next starts will do."""
