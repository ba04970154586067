"""What each instruction means: pure functions, and a row for each variant."""
