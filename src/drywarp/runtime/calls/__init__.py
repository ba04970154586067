"""The calls that the stand-ins serve. Each module has a table from their names to its functions."""
