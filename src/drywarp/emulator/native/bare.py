"""The Python that the emulator's core is written in: Numba's, with pointers, and with no runtime.

Only the process that compiles the core imports this.
"""

import ctypes
from collections.abc import Callable
from typing import Any, Final, TypeVar, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from drywarp.emulator.native.functions import callable_natively
from drywarp.emulator.native.pointers import ADDRESS, BYTE, LONG, Reference
from drywarp.emulator.native.structs import Pointer, Struct

_Function = TypeVar("_Function", bound=Callable[..., object])
_Struct = TypeVar("_Struct", bound=Struct)

BLOCK: Final = 32
ENTRIES: Final[list[Callable[..., object]]] = []


def native(function: _Function) -> _Function:
    return cast(_Function, callable_natively(function, inline=False))


def inlined(function: _Function) -> _Function:
    """For the inner loop, where a call would cost more than the work."""
    return cast(_Function, callable_natively(function, inline=True))


def entry(function: _Function) -> _Function:
    """A function that can be called through its address. It takes structs and integers, and returns an integer."""
    ENTRIES.append(function)
    return native(function)


def _signature(result: Any, arguments: Any, emit: Callable[..., Any]) -> Any:
    return result(*arguments), lambda context, builder, signature, values: emit(builder, *values)


def _of_integers(count: int, emit: Callable[..., Any]) -> Any:
    typed = _signature(types.int64, [types.int64] * count, emit)
    definers = (lambda context, a: typed, lambda context, a, b: typed, lambda context, a, b, c: typed)
    return intrinsic(definers[count - 1])


def _from_libc(name: str, count: int) -> Any:
    def emit(builder: Any, *values: Any) -> Any:
        function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(LONG, [LONG] * count), name)
        return builder.call(function, values)

    return _of_integers(count, emit)


def _cast(result: Reference, *leading: Any) -> Any:
    return _signature(
        result, [*leading, types.int64], lambda builder, *values: builder.inttoptr(values[-1], ADDRESS)
    )


def _pointer_cast(target: Any) -> Callable[[int], Pointer[int]]:
    definer = intrinsic(lambda context, address: _cast(Reference(target, is_pointer=True)))
    return cast(Callable[[int], Pointer[int]], definer)


def _call(builder: Any, function: Any, *values: Any) -> Any:
    return builder.call(builder.inttoptr(function, ir.FunctionType(LONG, [LONG] * 3).as_pointer()), values)


def _atomic(operation: str) -> Any:
    def emit(builder: Any, address: Any, value: Any) -> Any:
        return builder.atomic_rmw(operation, builder.inttoptr(address, LONG.as_pointer()), value, "seq_cst")

    return _of_integers(2, emit)


def _reduction(name: str) -> Any:
    def emit(builder: Any, address: Any) -> Any:
        words = ir.VectorType(ir.IntType(32), BLOCK)
        signature = ir.FunctionType(words.element, [words])
        reduce = cgutils.get_or_insert_function(
            builder.module, signature, f"llvm.vector.reduce.{name}.v{BLOCK}i32"
        )
        return builder.zext(
            builder.call(reduce, [builder.load(builder.inttoptr(address, words.as_pointer()), align=4)]), LONG
        )

    return _of_integers(1, emit)


def _memmove(builder: Any, target: Any, source: Any, size: Any) -> Any:
    cgutils.raw_memmove(
        builder, builder.inttoptr(target, ADDRESS), builder.inttoptr(source, ADDRESS), size, 1
    )
    return target


def _memset(builder: Any, target: Any, byte: Any, size: Any) -> Any:
    cgutils.memset(builder, builder.inttoptr(target, ADDRESS), size, builder.trunc(byte, BYTE))
    return target


_at: Final = intrinsic(lambda context, struct, address: _cast(Reference(struct.struct), struct))
_items_at: Final = intrinsic(
    lambda context, struct, address: _cast(Reference(struct.struct, is_pointer=True), struct)
)
_size: Final = intrinsic(
    lambda context, struct: _signature(types.int64, [struct], lambda *_: LONG(struct.struct.byte_size))
)

at: Final[Callable[[type[_Struct], int], _Struct]] = _at
items_at: Final[Callable[[type[_Struct], int], Pointer[_Struct]]] = _items_at
size_of: Final[Callable[[type[Struct]], int]] = _size
bytes_at: Final = _pointer_cast(ctypes.c_uint8)
halves_at: Final = _pointer_cast(ctypes.c_uint16)
words_at: Final = _pointer_cast(ctypes.c_uint32)
longs_at: Final = _pointer_cast(ctypes.c_int64)

lowest_bit: Final[Callable[[int], int]] = _of_integers(
    1, lambda builder, x: builder.cttz(x, ir.IntType(1)(0))
)
bit_count: Final[Callable[[int], int]] = _of_integers(1, lambda builder, x: builder.ctpop(x))

# Of the BLOCK words at an address. A loop would compare them as 64-bit numbers, which AVX2 does slowly.
lowest_word: Final[Callable[[int], int]] = _reduction("umin")
highest_word: Final[Callable[[int], int]] = _reduction("umax")

# These take an address, and return the 64 bits that were there before.
atomic_add: Final[Callable[[int, int], int]] = _atomic("add")
atomic_max: Final[Callable[[int, int], int]] = _atomic("max")
atomic_or: Final[Callable[[int, int], int]] = _atomic("or")
atomic_swap: Final[Callable[[int, int], int]] = _atomic("xchg")

# Calls the function at an address with three integers. The C convention lets it ignore the last ones.
call: Final[Callable[[int, int, int, int], int]] = intrinsic(
    lambda context, function, a, b, c: _signature(types.int64, [types.int64] * 4, _call)
)

calloc: Final[Callable[[int, int], int]] = _from_libc("calloc", 2)
realloc: Final[Callable[[int, int], int]] = _from_libc("realloc", 2)
free: Final[Callable[[int], int]] = _from_libc("free", 1)
memmove: Final[Callable[[int, int, int], int]] = _of_integers(3, _memmove)
memset: Final[Callable[[int, int, int], int]] = _of_integers(3, _memset)
fegetenv: Final[Callable[[int], int]] = _from_libc("fegetenv", 1)
fesetenv: Final[Callable[[int], int]] = _from_libc("fesetenv", 1)
