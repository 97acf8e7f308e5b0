"""When each batch starts."""
