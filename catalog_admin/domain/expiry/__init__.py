"""Which value of `RestartFlagExpiryHours` to set."""
