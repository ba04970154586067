"""Decides, by content, whether a recipe has to run again."""
