"""C structs, declared once for Python, for Numba and for generated code.

A field of type `int` has 64 bits. A field whose type is a struct or a `Pointer` holds an address, unless it
is annotated with a `Count`: then that many items lie inside the struct.
"""

import ctypes
import functools
import sys
import typing
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Final, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

I8: TypeAlias = Annotated[int, ctypes.c_int8]
U8: TypeAlias = Annotated[int, ctypes.c_uint8]
I16: TypeAlias = Annotated[int, ctypes.c_int16]
U16: TypeAlias = Annotated[int, ctypes.c_uint16]
I32: TypeAlias = Annotated[int, ctypes.c_int32]
U32: TypeAlias = Annotated[int, ctypes.c_uint32]

_ALIGNMENT: Final = 64  # a cache line, which is also the widest vector
_Item = TypeVar("_Item")


class Count(NamedTuple):
    items: int


class Pointer(Generic[_Item]):
    """The address of some integers or structs. Nothing checks an index."""

    def __init__(self, target: Any, address: int, owner: object = None) -> None:
        self.target, self.address, self._owner = target, address, owner

    def __getitem__(self, index: int) -> _Item:
        address = self.address + index * size_of(self.target)
        if issubclass(self.target, Struct):
            return typing.cast(_Item, self.target(address, self._owner))
        return typing.cast(_Item, self.target.from_address(address).value)

    def __setitem__(self, index: int, value: _Item) -> None:
        self.target.from_address(self.address + index * size_of(self.target)).value = value

    def fill(self, values: Sequence[int]) -> None:
        """From item 0 on. Each value is cut to the item's size."""
        (self.target * len(values)).from_address(self.address)[:] = values

    @staticmethod
    def to(array: np.ndarray[Any, Any], target: Any = ctypes.c_uint8) -> "Pointer[Any]":
        """It keeps the array alive. `target` matters only if Python is to read through it."""
        return Pointer(target, array.ctypes.data, array)


class Field(NamedTuple):
    offset: int
    target: Any  # a ctypes integer or a struct; a struct's name if it is declared further down
    is_pointer: bool  # it reads as a `Pointer`, and not as one item
    items: int  # that lie inside the struct; 0 if the field is one integer or one address


class StructType(type):
    """Tells the classes of structs from other classes, for Numba."""


class Struct(metaclass=StructType):
    """A view of one struct. `Struct()` makes a new one, full of zeros."""

    fields: ClassVar[dict[str, Field]] = {}
    byte_size: ClassVar[int] = 0
    address: int

    def __init_subclass__(cls) -> None:
        cls.fields, end = dict(cls.fields), cls.byte_size
        for name, annotation in cls.__annotations__.items():
            field = _field(annotation)
            is_integer = not field.is_pointer and not field.items and _is_integer(field.target)
            item = size_of(field.target) if field.items or is_integer else 8
            size = item * (field.items or 1)
            end += -end % (_ALIGNMENT if field.items and size % _ALIGNMENT == 0 else min(item, 8))
            cls.fields[name] = field._replace(offset=end)
            end += size
        cls.byte_size = end + -end % 8

    def __init__(self, address: int | None = None, owner: object = None) -> None:
        if address is None:
            owner = block = np.zeros(self.byte_size + _ALIGNMENT, np.uint8)
            address = block.ctypes.data + -block.ctypes.data % _ALIGNMENT
        self.__dict__.update(address=address, _owner=owner, _referents={})

    @classmethod
    def field(cls, name: str) -> Field:
        field = cls.fields[name]
        if isinstance(field.target, str):
            field = cls.fields[name] = field._replace(target=vars(sys.modules[cls.__module__])[field.target])
        return field

    if not typing.TYPE_CHECKING:  # so that a misspelt field is a type error

        def __getattr__(self, name):
            if name not in self.fields:
                raise AttributeError(name)
            field = self.field(name)
            address = self.address + field.offset
            if not field.items:
                if not field.is_pointer and _is_integer(field.target):
                    return field.target.from_address(address).value
                address = ctypes.c_int64.from_address(address).value
            return Pointer(field.target, address, self) if field.is_pointer else field.target(address, self)

        def __setattr__(self, name, value):
            field = self.fields[name]
            if isinstance(value, Struct | Pointer):
                self._referents[name] = value  # keeps it alive
                ctypes.c_int64.from_address(self.address + field.offset).value = value.address
            else:
                target = (
                    field.target if _is_integer(field.target) and not field.is_pointer else ctypes.c_int64
                )
                target.from_address(self.address + field.offset).value = value


def size_of(target: Any) -> int:
    return ctypes.sizeof(target) if _is_integer(target) else int(target.byte_size)


@functools.cache
def dtype_of(struct: type[Struct]) -> np.dtype[Any]:
    """For filling or reading many structs at once. An address is a 64-bit integer."""
    formats: list[Any] = []
    for field in map(struct.field, struct.fields):
        if not field.items and (field.is_pointer or not _is_integer(field.target)):
            formats.append(np.int64)
        else:
            item = np.dtype(field.target) if _is_integer(field.target) else dtype_of(field.target)
            formats.append((item, field.items) if field.is_pointer else item)
    offsets = [field.offset for field in struct.fields.values()]
    return np.dtype(
        {"names": list(struct.fields), "formats": formats, "offsets": offsets, "itemsize": struct.byte_size}
    )


def _is_integer(target: Any) -> bool:
    return isinstance(target, type) and not issubclass(target, Struct)


def _field(annotation: Any) -> Field:
    count = 0
    if typing.get_origin(annotation) is Annotated and isinstance(annotation.__metadata__[-1], Count):
        annotation, count = annotation.__origin__, annotation.__metadata__[-1].items
    is_pointer = typing.get_origin(annotation) is Pointer
    if is_pointer:
        (annotation,) = typing.get_args(annotation)
    if typing.get_origin(annotation) is Annotated:
        annotation = annotation.__metadata__[0]
    elif isinstance(annotation, typing.ForwardRef):
        annotation = annotation.__forward_arg__
    return Field(0, ctypes.c_int64 if annotation is int else annotation, is_pointer, count)
