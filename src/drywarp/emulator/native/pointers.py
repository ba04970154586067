"""Teaches Numba the structs and pointers of `structs`. Every integer that is read becomes 64 bits wide."""

import ctypes
import operator
from typing import Any, Final

from llvmlite import ir
from numba import types
from numba.core.imputils import lower_constant
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    typeof_impl,
)

from drywarp.emulator.native.structs import Field, Struct, StructType, size_of

BYTE: Final = ir.IntType(8)
LONG: Final = ir.IntType(64)
ADDRESS: Final = BYTE.as_pointer()
_SIGNED: Final = (ctypes.c_int8, ctypes.c_int16, ctypes.c_int32)


class Reference(types.Type):  # type: ignore[misc]
    """The address of a struct, or with `is_pointer` that of a run of structs or integers."""

    def __init__(self, target: Any, *, is_pointer: bool = False) -> None:
        self.target, self.is_pointer = target, is_pointer
        super().__init__(f"{target.__module__}.{target.__name__}{'[]' if is_pointer else ''}")


class StructClass(types.Dummy):  # type: ignore[misc]
    def __init__(self, struct: type[Struct]) -> None:
        self.struct = struct
        super().__init__(f"type({struct.__module__}.{struct.__name__})")


def _item_type(target: Any) -> Any:
    return Reference(target) if issubclass(target, Struct) else types.int64


def _field_type(field: Field) -> Any:
    return Reference(field.target, is_pointer=True) if field.is_pointer else _item_type(field.target)


def _load_integer(builder: Any, place: Any, target: Any) -> Any:
    value = builder.load(builder.bitcast(place, ir.IntType(8 * size_of(target)).as_pointer()), align=1)
    return builder.sext(value, LONG) if target in _SIGNED else builder.zext(value, LONG)


def _store_integer(builder: Any, place: Any, target: Any, value: Any) -> None:
    value = builder.trunc(value, ir.IntType(8 * size_of(target)))
    builder.store(value, builder.bitcast(place, value.type.as_pointer()), align=1)


def _item_place(builder: Any, pointer: Any, index: Any, target: Any) -> Any:
    return builder.gep(pointer, [builder.mul(index, LONG(size_of(target)))], inbounds=True)


class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        if name == "address":
            return types.int64
        has_it = not reference.is_pointer and name in reference.target.fields
        return _field_type(reference.target.field(name)) if has_it else None


def _get_field(context: Any, builder: Any, reference: Reference, struct: Any, name: str) -> Any:
    if name == "address":
        return builder.ptrtoint(struct, LONG)
    field = reference.target.field(name)
    place = builder.gep(struct, [LONG(field.offset)], inbounds=True)
    if field.items:
        return place
    if isinstance(_field_type(field), Reference):
        return builder.load(builder.bitcast(place, ADDRESS.as_pointer()))
    return _load_integer(builder, place, field.target)


def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    field = signature.args[0].target.field(name)
    assert not field.items, name
    place = builder.gep(values[0], [LONG(field.offset)], inbounds=True)
    value = context.cast(builder, values[1], signature.args[1], _field_type(field))
    if isinstance(_field_type(field), Reference):
        builder.store(value, builder.bitcast(place, ADDRESS.as_pointer()))
    else:
        _store_integer(builder, place, field.target, value)


class _GetItem(AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, keywords: Any) -> Any:
        pointer = arguments[0]
        return _item_type(pointer.target)(pointer, types.int64) if _is_pointer(pointer) else None


class _SetItem(AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, keywords: Any) -> Any:
        return types.none(arguments[0], types.int64, types.int64) if _is_pointer(arguments[0]) else None


def _is_pointer(numba_type: Any) -> bool:
    return isinstance(numba_type, Reference) and numba_type.is_pointer


def _get_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    target = signature.args[0].target
    place = _item_place(builder, values[0], values[1], target)
    return place if issubclass(target, Struct) else _load_integer(builder, place, target)


def _set_item(context: Any, builder: Any, signature: Any, values: Any) -> None:
    target = signature.args[0].target
    _store_integer(builder, _item_place(builder, values[0], values[1], target), target, values[2])


register_model(Reference)(models.OpaqueModel)
register_model(StructClass)(models.OpaqueModel)
typeof_impl.register(StructType)(lambda struct, context: StructClass(struct))
lower_constant(StructClass)(lambda context, *_: context.get_dummy_value())
infer_getattr(_Fields)
lower_getattr_generic(Reference)(_get_field)
lower_setattr_generic(Reference)(_set_field)
infer_global(operator.getitem)(_GetItem)
infer_global(operator.setitem)(_SetItem)
lower_builtin(operator.getitem, Reference, types.int64)(_get_item)
lower_builtin(operator.setitem, Reference, types.int64, types.int64)(_set_item)
