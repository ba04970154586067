"""drywarp.lock: the commit that each source is pinned to."""

import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Final

import msgspec

from drywarp.manifest.document import Document
from drywarp.system.errors import DrywarpError
from drywarp.system.files import read_text
from drywarp.system.stored import refuse_newer

LOCK_NAME: Final = "drywarp.lock"
FORMAT_VERSION: Final = 1
FULL_COMMIT: Final = re.compile("[0-9a-fA-F]{40}")
_MEND: Final = f"mend {LOCK_NAME}, or restore it from version control"


class Pin(msgspec.Struct, frozen=True, kw_only=True, rename="kebab", forbid_unknown_fields=True):
    commit: str
    date: str  # of the commit, in UTC
    # Git keeps no empty folder, so this tells a stack that has landed from a misspelt `patches`.
    no_patches: bool = False


def read_lock(root: Path) -> dict[str, Pin]:
    """The pins by source name; none if there is no lock yet."""
    path = root / LOCK_NAME
    if not path.exists():
        return {}
    document = Document(LOCK_NAME, read_text(path))
    tables = document.parse()
    if not tables:
        return {}
    version, sources = tables.pop("version", None), tables.pop("source", {})
    refuse_newer(LOCK_NAME, version, FORMAT_VERSION)
    if str(version) != str(FORMAT_VERSION) or tables or not isinstance(sources, dict):
        message = f"{LOCK_NAME} must hold `version = {FORMAT_VERSION}` and [source.NAME] tables, and no more"
        raise DrywarpError(message, hint=_MEND)
    return {name: _pin(document, name, table) for name, table in sources.items()}


def lock_bytes(pins: Mapping[str, Pin]) -> bytes:
    lines = ["# Written by `drywarp source`. Commit this file.", f"version = {FORMAT_VERSION}"]
    for name, pin in sorted(pins.items()):
        key = name if re.fullmatch("[A-Za-z0-9_-]+", name) else _quoted(name)
        lines += ["", f"[source.{key}]", f"commit = {_quoted(pin.commit)}", f"date = {_quoted(pin.date)}"]
        if pin.no_patches:
            lines.append("no-patches = true")
    return "\n".join([*lines, ""]).encode()


def _pin(document: Document, name: str, table: object) -> Pin:
    if isinstance(table, dict) and isinstance(table.get("date"), datetime):  # typed without quotes
        table = {**table, "date": table["date"].isoformat().replace("+00:00", "Z")}
    try:
        pin = msgspec.convert(table, Pin)
    except msgspec.ValidationError as error:
        raise document.error(("source", name), f"[source.{name}]: {error}", hint=_MEND) from error
    if not FULL_COMMIT.fullmatch(commit := pin.commit.strip()):
        message = f'[source.{name}] commit must be 40 hexadecimal digits, not "{pin.commit}"'
        raise document.error(("source", name, "commit"), message, hint=_MEND)
    return msgspec.structs.replace(pin, commit=commit.lower())


def _quoted(text: str) -> str:
    return msgspec.json.encode(text).decode()  # a JSON string is also a TOML string
