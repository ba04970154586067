"""mma and wmma.mma, and the layout of their fragments."""
