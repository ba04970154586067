"""Derives the schema from the manifest's records, led by their annotations as the loader is."""

from collections.abc import Mapping
from enum import StrEnum
from types import NoneType, UnionType
from typing import Annotated, Any, Final, Union, get_args, get_origin

import msgspec

from drywarp.adopt.schema.descriptions import DESCRIPTIONS
from drywarp.adopt.schema.forms import FORMS, OF_FIELDS, OF_RECORDS, Schema, any_case, reference
from drywarp.manifest.records import Tables

_PLAIN: Final = {str: "string", bool: "boolean"}


def manifest_schema() -> Schema:
    """Draft 7, which every editor reads. It cannot see names that refer to nothing, or cycles."""
    definitions: dict[str, Schema] = dict(FORMS.values())
    top = _record(Tables, definitions)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "drywarp.toml",
        "description": "What to build, for what, and what must be true of the result.",
        **top,
        "definitions": dict(sorted(definitions.items())),
    }


def _record(record: type[msgspec.Struct], definitions: dict[str, Schema]) -> Schema:
    properties, fields = {}, msgspec.structs.fields(record)
    for field in fields:
        schema = _value(field.type, definitions) | OF_FIELDS.get((record.__name__, field.encode_name), {})
        # In this draft, whatever stands beside a $ref is ignored.
        properties[field.encode_name] = {
            "description": DESCRIPTIONS[record.__name__][field.encode_name],
            **({"allOf": [schema]} if "$ref" in schema else schema),
            **({"default": field.default} if isinstance(field.default, str | int) else {}),
        }
    required = [field.encode_name for field in fields if field.required]
    return {
        "type": "object",
        "properties": properties,
        "additionalProperties": False,
        **({"required": required} if required else {}),
        **OF_RECORDS.get(record.__name__, {}),
    }


def _value(kind: Any, definitions: dict[str, Schema]) -> Schema:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        choices = [_value(choice, definitions) for choice in arguments if choice is not NoneType]
        return {"anyOf": choices} if choices[1:] else choices[0]
    if origin is Annotated:
        return reference(FORMS[kind][0])
    if origin is tuple:  # one value may stand for a list of one
        item = _value(arguments[0], definitions)
        return {"anyOf": [{"type": "array", "items": item}, item]}
    if origin is Mapping:
        return {"type": "object", "additionalProperties": _value(arguments[1], definitions)}
    if issubclass(kind, msgspec.Struct):
        definitions[kind.__name__] = _record(kind, definitions)
        return reference(kind.__name__)
    if issubclass(kind, StrEnum):
        names = [choice.value for choice in kind]
        return {"anyOf": [{"enum": names}, any_case(names)]}  # the first is what an editor offers
    return {"type": _PLAIN[kind]}
