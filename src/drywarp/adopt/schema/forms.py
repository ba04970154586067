"""What the records' types do not say: each way to write a lenient value, and the keys that go together."""

from collections.abc import Iterable
from typing import Any, Final

from drywarp.manifest import values
from drywarp.manifest.records import MANIFEST_VERSION
from drywarp.manifest.steps import BAZEL_COMMANDS, STEP_KINDS

Schema = dict[str, Any]


def reference(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def any_case(words: Iterable[str]) -> Schema:
    """A schema's patterns take no flags."""
    return _text(rf"\s*(?:{'|'.join(map(_caseless, words))})\s*")


def _caseless(text: str) -> str:
    return "".join(f"[{letter}{letter.upper()}]" if letter.isalpha() else letter for letter in text)


def _text(pattern: str) -> Schema:
    return {"type": "string", "pattern": f"^(?:{pattern})$"}


def _either(*choices: Schema) -> Schema:
    return {"anyOf": list(choices)}


def _list(item: Schema, **limits: int) -> Schema:
    return {"type": "array", "items": item, **limits}


def _where(key: str, value: Schema) -> Schema:
    return {"properties": {key: value}, "required": [key]}


_NUMBER: Final = r"\d+(?:\.\d+)?"
_UNIT: Final = _caseless("s(?:ecs?|econds?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?")
_DURATION: Final = rf"(?=.*[1-9])\s*(?:{_NUMBER}\s*(?:{_UNIT}|$)\s*)+"
_SIZE: Final = "[1-9][0-9]*"
_ONE_SIZE: Final = _either({"type": "integer", "minimum": 1}, _text(_SIZE))
_CLAUSE: Final = r"\s*(?:[<>=!]=|[<>=])?\s*v?\d+(?:\.\d+)*(?:\.\*)?\s*"
_SCALAR: Final = reference("scalar")
_WORDS: Final = reference("words")

FORMS: Final[dict[object, tuple[str, Schema]]] = {
    values.Scalar: ("scalar", {"type": ["string", "number", "boolean"]}),
    values.Option: ("option", _either(_SCALAR, _list(reference("option")))),
    values.Words: ("words", _either(_SCALAR, _list(_SCALAR))),
    values.Groups: ("groups", _either(_SCALAR, _list(_WORDS))),
    values.Regex: ("regex", {"type": ["string", "number", "boolean"]}),
    values.Count: ("count", _either({"type": "integer", "minimum": 0}, _text("[0-9]+"))),
    values.Shards: (
        "shards",
        _either({"type": "integer", "minimum": 1, "maximum": 999}, _text("[1-9][0-9]{0,2}")),
    ),
    values.Seconds: ("seconds", _either({"type": "number", "exclusiveMinimum": 0}, _text(_DURATION))),
    values.Minutes: (
        "minutes",
        _either({"type": "number", "minimum": 0}, _text(rf"\s*{_NUMBER}\s*|{_DURATION}")),
    ),
    values.Day: ("day", _text(r"\s*\d{4}-?(?:0[1-9]|1[0-2])-?(?:0[1-9]|[12]\d|3[01])(?:[ T].*)?\s*")),
    values.Extent: (
        "extent",
        _either(
            _ONE_SIZE,
            _text(rf"[\s,;]*{_SIZE}(?:[\s,;]+{_SIZE}){{0,2}}[\s,;]*"),
            _list(_ONE_SIZE, minItems=1, maxItems=3),
        ),
    ),
    values.Versions: (
        "versions",
        _either({"type": "number", "minimum": 0}, _text(rf"\s*\*?\s*|{_CLAUSE}(?:,{_CLAUSE})*")),
    ),
}

# To an editor, \w is ASCII only.
_LETTER: Final = r"[\w\u00aa-\uffff]"
_NAMES: Final = {"propertyNames": _text(rf"{_LETTER}(?:{_LETTER}|[.+-]){{0,99}}")}
_VARIABLES: Final = {"propertyNames": _text(rf"{_LETTER}(?:{_LETTER}|[.+/-])*(?::[A-Z]+)?")}
_NOT_EMPTY: Final[Schema] = {"not": {"const": []}}
OF_FIELDS: Final[dict[tuple[str, str], Schema]] = {
    **{
        ("Tables", key): _NAMES
        for key in ("source", "target", "profile", "component", "row", "check", "lane")
    },
    **{(record, "env"): _VARIABLES for record in ("Target", "Profile", "Component", "Step")},
    **{(record, "options"): _VARIABLES for record in ("Target", "Profile", "Component", "CMake")},
    ("Component", "require"): _VARIABLES,
    ("Step", "run"): {"pattern": r"\S"},
    ("Step", "emulate"): {"pattern": r"\S"},
}
OF_RECORDS: Final[dict[str, Schema]] = {
    "Tables": {"not": _where("version", {"type": "integer", "exclusiveMinimum": MANIFEST_VERSION})},
    "Step": {"oneOf": [{"required": [kind]} for kind in STEP_KINDS]},
    "Bazel": {"oneOf": [_where(command, _NOT_EMPTY) for command in BAZEL_COMMANDS]},
    "Target": {
        "if": _where("backend", any_case(["cpu"])),
        "then": {"properties": {"arch": _either(_text(r"[\s,;]*"), _list(_text(r"[\s,;]*")))}},
    },
    "Check": {
        "if": _where("job", any_case(["same"])),
        "then": {
            "required": ["component"],
            "properties": {"runner": {"const": []}, "container": {"const": ""}, "setup": {"const": ""}},
        },
        "dependencies": {"until": _where("advisory", {"const": True})},
    },
}
