"""The libraries that a program loads in place of the real ones."""
