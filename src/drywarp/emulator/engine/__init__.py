"""What every architecture shares: memory, the order of accesses, and what is found wrong with them."""
