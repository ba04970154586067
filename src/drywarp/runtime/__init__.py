"""Stand-ins for the HIP and CUDA runtimes, which let unmodified programs run on the emulator."""
