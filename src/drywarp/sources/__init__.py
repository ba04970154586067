"""Pinned upstreams and their patch stacks."""
