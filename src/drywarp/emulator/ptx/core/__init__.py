"""Runs warps. Written for `native.bare`, and compiled as one library."""
