"""Finds compilers and LLVM."""
