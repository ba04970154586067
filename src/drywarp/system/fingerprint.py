"""A digest of all that Numba compiles into a function: its callees, and the constants that they read."""

import hashlib
from collections.abc import Iterator
from enum import EnumType
from types import CodeType, FunctionType

import numpy as np


def fingerprint(function: FunctionType) -> str:
    facts = _of_code(function.__code__, function.__globals__, {function})
    return hashlib.blake2b(repr(list(facts)).encode(), digest_size=16).hexdigest()


def _of_code(code: CodeType, scope: dict[str, object], seen: set[FunctionType]) -> Iterator[object]:
    yield code.co_code, code.co_names
    for constant in code.co_consts:
        yield from _of_code(constant, scope, seen) if isinstance(constant, CodeType) else [constant]
    for value in (scope[name] for name in code.co_names if name in scope):
        if isinstance(callee := getattr(value, "py_func", None), FunctionType):
            if callee not in seen:
                seen.add(callee)
                yield from _of_code(callee.__code__, callee.__globals__, seen)
        elif isinstance(value, np.ndarray):
            yield value.dtype, value.tolist()
        elif isinstance(value, EnumType):
            yield dict(value.__members__)
        elif isinstance(value, int | float | str | bytes | tuple):
            yield value
