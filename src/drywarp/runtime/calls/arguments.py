"""The C types of a call's arguments. A function's annotations say how to read its words; `int` is all of one."""

import functools
import inspect
import struct
from collections.abc import Callable
from typing import Annotated, Final, TypeAlias

from drywarp.runtime.context import Call

Int: TypeAlias = Annotated[int, "i4x"]
Unsigned: TypeAlias = Annotated[int, "I4x"]
Dim3: TypeAlias = Annotated[bytes, "12s4x"]
# It takes a `Call` first. It returns nothing for success, or else the result.
Handler: TypeAlias = Callable[..., int | None]

_DIM3: Final = struct.Struct("3I")


@functools.cache
def layout(handler: Handler) -> struct.Struct:
    """A parameter with a default is no argument of the call."""
    _, *parameters = inspect.signature(handler).parameters.values()
    codes = (
        getattr(each.annotation, "__metadata__", "Q")[0] for each in parameters if each.default is each.empty
    )
    return struct.Struct("<" + "".join(codes))


def extent(packed: bytes) -> tuple[int, int, int]:
    x, y, z = _DIM3.unpack(packed)
    return x, y, z


def succeed(call: Call) -> None:
    """For a hint, or a setting that changes nothing but speed."""


def constant(value: int, size: int = 4) -> Handler:
    """For a query whose first argument takes the answer."""

    def answer(call: Call, result: int) -> None:
        call.client.put(result, value, size)

    return answer
