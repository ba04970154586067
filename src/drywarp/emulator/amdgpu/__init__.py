"""The gfx942 and gfx950 machine."""
