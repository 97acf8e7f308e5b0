"""When a batch will finish, what made it slower, and what would make it faster."""
