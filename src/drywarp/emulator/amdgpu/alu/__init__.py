"""The scalar and vector ALUs. `ops` says what instructions compute, and the rest turns that into handlers."""
