"""Runs GPU machine code on the CPU, and checks every access."""
