"""Decoded instructions and the hardware's rules."""
