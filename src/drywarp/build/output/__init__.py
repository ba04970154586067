"""Reads what a step prints, as it prints it."""
