"""Coverage against estates that know their own truth."""
