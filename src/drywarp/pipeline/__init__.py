"""Takes a plan's jobs through the stages."""
