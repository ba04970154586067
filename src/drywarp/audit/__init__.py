"""What a binary really holds and needs."""
