"""Why runs failed, whether they have before, and what a rerun will do."""
