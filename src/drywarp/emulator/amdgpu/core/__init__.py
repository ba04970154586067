"""The compiled part of the AMD machine: its loop, counters, control flow and memory instructions."""
