"""Turns Python and LLVM IR into machine code, and keeps it on disk."""
