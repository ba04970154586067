"""Turns parsed TOML into records, led by their annotations.

`msgspec.convert` would do, but its errors name neither the table nor the line, and it is strict where
people are not: about case, and about one value in place of a list.
"""

import functools
from collections.abc import Mapping
from decimal import Decimal
from enum import StrEnum
from types import MappingProxyType, NoneType, UnionType
from typing import Annotated, Any, Final, Union, get_args, get_origin

import msgspec

from drywarp.manifest.document import Document, Where, spell
from drywarp.system.errors import DrywarpError, did_you_mean

_PLAIN: Final = {str: "a string", bool: "true or false"}
_SHOWN_CHARACTERS: Final = 60


class Converter:
    def __init__(self, document: Document) -> None:
        self._document = document

    def fields(self, value: object, record: type[msgspec.Struct], where: Where) -> dict[str, Any]:
        """The arguments that make a `record`."""
        table = self._table(value, where)
        known = _fields(record)
        for key in table:
            if key not in known:
                message = f'{spell(where)} has an unknown key "{key}"'
                raise self._document.error((*where, key), message, hint=did_you_mean(key, known))
        for key, field in known.items():
            if field.required and key not in table:
                raise self._document.error(where, f'{spell(where)} lacks "{key}"', hint=f"add {key} = ...")
        return {known[key].name: self._value(table[key], known[key].type, (*where, key)) for key in table}

    def _value(self, value: Any, kind: Any, where: Where) -> Any:
        origin, arguments = get_origin(kind), get_args(kind)
        if origin in (Union, UnionType):
            choices = [choice for choice in arguments if choice is not NoneType]
            return self._value(value, choices[-1 if isinstance(value, dict) else 0], where)  # tables go last
        if origin is Annotated:
            try:
                return arguments[1](value)
            except ValueError as expected:
                raise self._wrong_type(value, str(expected), where) from expected
        if origin is tuple:
            items = enumerate(value if isinstance(value, list) else [value])
            return tuple(self._value(item, arguments[0], (*where, index)) for index, item in items)
        if origin is Mapping:
            pairs = self._table(value, where).items()
            return MappingProxyType(
                {key: self._value(item, arguments[1], (*where, key)) for key, item in pairs}
            )
        if issubclass(kind, msgspec.Struct):
            return kind(**self.fields(value, kind, where))
        if issubclass(kind, StrEnum):
            return self._choice(value, kind, where)
        if type(value) is not kind or (kind is str and "\0" in value):
            raise self._wrong_type(value, _PLAIN[kind], where)
        return value

    def _table(self, value: object, where: Where) -> dict[str, object]:
        if not isinstance(value, dict):
            raise self._wrong_type(value, "a table", where)
        return value

    def _choice(self, value: object, choices: type[StrEnum], where: Where) -> StrEnum:
        text = self._value(value, str, where)
        try:
            return choices(text.strip().lower())
        except ValueError:
            hint = did_you_mean(text, [choice.value for choice in choices])
            raise self._document.error(where, f'{spell(where)} cannot be "{text}"', hint=hint) from None

    def _wrong_type(self, value: object, expected: str, where: Where) -> DrywarpError:
        message = f"{spell(where)} must be {expected}, not {_describe(value)}"
        return self._document.error(where, message, hint="docs/manifest.md describes every key")


@functools.cache
def _fields(record: type[msgspec.Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(record)}


def _describe(value: object) -> str:
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else "a list"
    if isinstance(value, str):
        return f'the string "{value[:_SHOWN_CHARACTERS]}"'
    if isinstance(value, bool):
        return str(value).lower()
    return f"the number {value}" if isinstance(value, int | Decimal) else f"the date {value}"
