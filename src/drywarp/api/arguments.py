"""From Python values to the bytes of a kernel's arguments."""

import ctypes
import struct
from collections.abc import Mapping, Sequence
from typing import Any, Final, NamedTuple

import numpy as np

from drywarp.api.arrays import HostArray, host_array
from drywarp.emulator.backend import POINTER_SIZE, Parameter, Signature
from drywarp.system.errors import DrywarpError, did_you_mean
from drywarp.system.text import counted, some

_FLOATS: Final = {2: struct.Struct("<e"), 4: struct.Struct("<f"), 8: struct.Struct("<d")}
_C_VALUES: Final = (ctypes._SimpleCData, ctypes.Structure, ctypes.Union)
_C_NUMBER_SIZE: Final = 4  # `int` and `float`, for a kernel that does not describe its parameters
_SHARED_POINTER_SIZE: Final = 4


class Shared(NamedTuple):
    """So many bytes of LDS, for an OpenCL `local` pointer."""

    size: int


class Arguments:
    """One launch's arguments. The arrays have no addresses yet."""

    def __init__(
        self, kernel: str, signature: Signature, values: Sequence[Any], named: Mapping[str, Any], shared: int
    ) -> None:
        self.arrays: list[HostArray] = []
        self.shared = shared  # dynamic bytes, with those that `Shared` values add
        self._kernel, self._static_shared = kernel, signature.shared
        self._data = bytearray()
        self._array_offsets: list[int] = []
        parameters = signature.parameters
        if parameters is None:
            if named:
                raise DrywarpError(f"{kernel} does not name its arguments", hint="pass them all, in order")
            parameters = _laid_out_as_in_c(values)
        if len(values) > len(parameters) or (len(values) < len(parameters) and not named):
            raise DrywarpError(
                f"{kernel} takes {counted(len(parameters), 'argument')}, and got {len(values)}",
                hint=f"it takes {_listing(parameters)}",
            )
        for index, value in enumerate(values):
            self._put(parameters[index], index, value)
        given = set(range(len(values)))
        for name, value in named.items():
            if (index := parameter_index(kernel, parameters, name)) in given:
                raise DrywarpError(f"{kernel} got {name} twice", hint=f"it takes {_listing(parameters)}")
            given.add(index)
            self._put(parameters[index], index, value)

    def packed(self, addresses: Sequence[int]) -> bytes:
        for offset, address in zip(self._array_offsets, addresses, strict=True):
            self._data[offset : offset + POINTER_SIZE] = address.to_bytes(POINTER_SIZE, "little")
        return bytes(self._data)

    def _put(self, parameter: Parameter, index: int, value: Any) -> None:
        name = parameter_name(parameter, index)
        data = self._encode(parameter, name, value)
        if len(data) != parameter.size:
            given = "a pointer" if value is None or self._array_offsets[-1:] == [parameter.offset] else None
            raise DrywarpError(
                f"{name} of {self._kernel} has {counted(parameter.size, 'byte')},"
                f" and got {given or type(value).__name__} of {len(data)}",
                hint="check the order and the types of the arguments",
            )
        self._data += bytes(max(parameter.offset + parameter.size - len(self._data), 0))
        self._data[parameter.offset : parameter.offset + parameter.size] = data

    def _encode(self, parameter: Parameter, name: str, value: Any) -> bytes:
        # Before the numbers, since a float64 is also a float.
        if isinstance(value, np.generic) and not isinstance(value, str):
            return value.tobytes()
        if isinstance(value, int | float):
            return self._number(value, parameter.size, name)
        if value is None:
            return bytes(POINTER_SIZE)
        if isinstance(value, _C_VALUES):
            return bytes(value)
        if isinstance(value, Shared):
            return self._allot(value.size, parameter, name)
        if parameter.by_value and isinstance(value, np.ndarray) and not value.ndim and value.dtype.names:
            return value.tobytes()
        array = host_array(value, name)
        if not array:
            raise DrywarpError(
                f"{name} of {self._kernel} got a {type(value).__name__}, which a kernel cannot take",
                hint="pass an array, a number, a NumPy scalar or None",
            )
        self.arrays.append(array)
        self._array_offsets.append(parameter.offset)
        return bytes(POINTER_SIZE)

    def _number(self, value: float, size: int, name: str) -> bytes:
        try:
            if isinstance(value, int):
                return value.to_bytes(size, "little", signed=value < 0)
            return _FLOATS[size].pack(value)
        except (OverflowError, KeyError):
            raise DrywarpError(
                f"{name} of {self._kernel} has {counted(size, 'byte')}, which cannot hold {value!r}",
                hint="check the order of the arguments, or pass a NumPy scalar of the parameter's type",
            ) from None

    def _allot(self, size: int, parameter: Parameter, name: str) -> bytes:
        if not parameter.shared_alignment:
            raise DrywarpError(
                f"{name} of {self._kernel} is not a `local` pointer",
                hint="give the size of an `extern __shared__` array as the launch's `shared`",
            )
        if not isinstance(size, int | np.integer) or size < 0:
            raise DrywarpError(
                f"{name} of {self._kernel} cannot have {size!r} bytes", hint="give a count of bytes"
            )
        self.shared += -(self._static_shared + self.shared) % parameter.shared_alignment
        address = self._static_shared + self.shared
        self.shared += int(size)
        return self._number(address, _SHARED_POINTER_SIZE, name)


def parameter_name(parameter: Parameter, index: int) -> str:
    return parameter.name or f"arg{index}"


def parameter_index(kernel: str, parameters: Sequence[Parameter], name: str) -> int:
    """Every parameter also answers to its place: arg0, arg1 and so on."""
    found = [index for index, parameter in enumerate(parameters) if parameter.name == name]
    found = found or [index for index in range(len(parameters)) if name == f"arg{index}"]
    if len(found) > 1:
        hint = f"say which: {some([f'arg{index}' for index in found])}"
        raise DrywarpError(f'{kernel} has {len(found)} arguments called "{name}"', hint=hint)
    if not found:
        names = {parameter_name(parameter, index) for index, parameter in enumerate(parameters)}
        raise DrywarpError(f'{kernel} has no argument "{name}"', hint=did_you_mean(name, names))
    return found[0]


def _laid_out_as_in_c(values: Sequence[Any]) -> tuple[Parameter, ...]:
    parameters, end = [], 0
    for value in values:
        if isinstance(value, np.generic):
            size, alignment = value.itemsize, _alignment(value.dtype)
        elif isinstance(value, _C_VALUES):
            size, alignment = ctypes.sizeof(value), ctypes.alignment(value)
        else:
            size = alignment = _C_NUMBER_SIZE if isinstance(value, int | float) else POINTER_SIZE
        parameters.append(Parameter("", end + -end % alignment, size))
        end = parameters[-1].offset + size
    return tuple(parameters)


def _alignment(dtype: np.dtype[Any]) -> int:
    """NumPy says 1 for a struct that was not made with `align`."""
    return max(_alignment(dtype[name].base) for name in dtype.names) if dtype.names else dtype.alignment


def _listing(parameters: Sequence[Parameter]) -> str:
    sized = [f"{parameter_name(each, n)} ({counted(each.size, 'byte')})" for n, each in enumerate(parameters)]
    return some(sized, 24) or "none"
