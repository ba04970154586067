"""Processes, git, atomic files and errors."""
