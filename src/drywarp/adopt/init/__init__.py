"""Guesses a first manifest from what a repository holds. Nothing in the repository is executed."""
