"""Which jobs to run, and why."""
