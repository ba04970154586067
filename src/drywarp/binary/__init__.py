"""From containers to code objects, kernels and source lines."""
