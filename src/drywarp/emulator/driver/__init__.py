"""Runs a launch on the compiled core as often as its verdict needs, and words the findings."""
