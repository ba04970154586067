"""Triton kernels on the emulator. `drywarp.triton` is the public name."""
