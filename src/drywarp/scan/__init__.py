"""Static hazards in every kernel: wait counters and wait states."""
