"""A dry run for GPU libraries."""
