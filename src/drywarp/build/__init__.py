"""Steps, their drivers and their cache."""
