"""The one JSON object that `--json` prints."""

from collections.abc import Mapping
from typing import Final

import msgspec

from drywarp.results.outcome import Outcome, Status

SCHEMA: Final = 1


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
    """The same JSON, without the mark that a GitHub runner takes for a command anywhere in a line."""
    return data.replace(b"##[", rb"#\u0023[")


def encode(document: object) -> bytes:
    try:
        return msgspec.json.encode(document, enc_hook=str) + b"\n"
    except UnicodeEncodeError:  # a file name that is not UTF-8: escapes keep its bytes
        import json

        return json.dumps(msgspec.to_builtins(document, enc_hook=str)).encode() + b"\n"
