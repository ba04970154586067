"""The one JSON object that `--json` prints."""

import re
from collections.abc import Mapping
from typing import Final

import msgspec

from drywarp.results.outcome import Outcome, Status
from drywarp.system.text import printable

SCHEMA: Final = 1
_BEYOND_ASCII: Final = re.compile(r"[^\x00-\x7e]")


def outcome_json(outcome: Outcome, further: Mapping[str, object]) -> bytes:
    """`further` holds the command's own keys."""
    return _for_a_log(encode(outcome_document(outcome, further)))


def outcome_document(outcome: Outcome, further: Mapping[str, object]) -> dict[str, object]:
    common = {"schema": SCHEMA, "status": outcome.status, "findings": outcome.findings}
    return {**common, "coverage": outcome.coverage, **further}


def error_json(status: Status, message: str, hint: str) -> bytes:
    document = {
        "schema": SCHEMA,
        "status": status,
        "findings": [],
        "error": {"message": message, "hint": hint},
    }
    if status is Status.INCOMPLETE:
        document["coverage"] = {"kernels": 0, "instructions": 0, "launches": 0, "unchecked": [message]}
    return _for_a_log(encode(document))


def _for_a_log(data: bytes) -> bytes:
    """The same JSON, without what steers a terminal, or what a GitHub runner takes for a command."""
    if not data.isascii() or b"\x7f" in data:
        data = _BEYOND_ASCII.sub(_escaped, data.decode()).encode()
    return data.replace(b"##[", rb"#\u0023[")


def _escaped(match: re.Match[str]) -> str:
    return match[0] if printable(match[0]) == match[0] else rf"\u{ord(match[0]):04x}"


def encode(document: object) -> bytes:
    try:
        return msgspec.json.encode(document, enc_hook=str) + b"\n"
    except UnicodeEncodeError:  # a file name that is not UTF-8: escapes keep its bytes
        import json

        return json.dumps(msgspec.to_builtins(document, enc_hook=str)).encode() + b"\n"
