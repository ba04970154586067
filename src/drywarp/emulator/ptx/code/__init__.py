"""From parsed functions to the code of one kernel: linked, ordered, and with places for all it uses."""
