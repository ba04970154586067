"""drywarp from Python: load and launch, Triton, and the pytest plugin."""
