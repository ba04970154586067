"""From a log to its first real error."""
