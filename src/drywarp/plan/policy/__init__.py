"""Rules for a pull request."""
