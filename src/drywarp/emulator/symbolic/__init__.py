"""Typed values whose operators emit LLVM IR, so that arithmetic written in Python becomes native code."""
