"""What each cycle of each batch owed, and what was delivered."""
