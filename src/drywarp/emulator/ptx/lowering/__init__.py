"""From a statement to what the core runs."""
