"""The cache's own files. One that cannot be read counts as absent, which only costs a rebuild."""

import hashlib
import json
from pathlib import Path
from typing import Final, TypeVar

import msgspec

from drywarp.system.files import write_atomically

FORMAT_VERSION: Final = 1
T = TypeVar("T")


def digest(*facts: object) -> str:
    return hashlib.blake2b(ascii(facts).encode(), digest_size=12).hexdigest()


# The standard library's JSON, since msgspec's refuses a file name that is not UTF-8.
def save(path: Path, content: object) -> None:
    document = {"version": FORMAT_VERSION, "content": msgspec.to_builtins(content)}
    write_atomically(path, json.dumps(document).encode())


def load(path: Path, kind: type[T]) -> T | None:
    try:
        document = json.loads(path.read_bytes())
        return msgspec.convert(document["content"], kind) if document["version"] == FORMAT_VERSION else None
    except (OSError, ValueError, LookupError, TypeError, msgspec.ValidationError):
        return None
