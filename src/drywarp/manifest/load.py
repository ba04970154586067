"""Reads drywarp.toml."""

import os
from pathlib import Path

import msgspec

from drywarp.manifest.convert import Converter
from drywarp.manifest.document import Document
from drywarp.manifest.records import MANIFEST_NAME, MANIFEST_VERSION, Manifest, Row, Tables
from drywarp.manifest.validate import validate
from drywarp.system.errors import DrywarpError
from drywarp.system.files import read_text
from drywarp.system.stored import refuse_newer


def load_manifest(root: Path) -> Manifest:
    """The manifest in the folder `root`."""
    path = root / MANIFEST_NAME
    if not path.exists():
        above = next((folder for folder in root.resolve().parents if (folder / MANIFEST_NAME).exists()), None)
        hint = f"there is one in {above}: run `drywarp -C {above} ...`" if above else "run `drywarp init`"
        raise DrywarpError(f"there is no {MANIFEST_NAME} in {root.resolve()}", hint=hint)
    return parse_manifest(read_text(path), root)


def parse_manifest(text: str, root: Path) -> Manifest:
    name = os.path.relpath(root / MANIFEST_NAME)
    document = Document.of(name, text)
    parsed = document.parse()
    refuse_newer(name, parsed.get("version"), MANIFEST_VERSION)
    tables = Converter(document).fields(parsed, Tables, ())
    manifest = Manifest(root=root.resolve(), document=document, **tables)
    implied_rows = {component.row: Row() for component in manifest.components.values() if component.row}
    manifest = msgspec.structs.replace(manifest, rows={**implied_rows, **manifest.rows})
    validate(manifest)
    return manifest
