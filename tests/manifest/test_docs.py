import re
from pathlib import Path

import msgspec
import pytest

from drywarp.manifest import records, steps
from drywarp.manifest.load import parse_manifest

DOCS = Path(__file__).parents[2] / "docs"
BLOCKS = {
    f"{page.name}-{number}": block
    for page in sorted(DOCS.glob("*.md"))
    for number, block in enumerate(re.findall(r"^```toml\n(.*?)^```", page.read_text(), re.M | re.S), 1)
}


@pytest.mark.parametrize("block", BLOCKS.values(), ids=BLOCKS)
def test_every_toml_block_is_a_manifest(block):
    assert parse_manifest(block, Path()).document.parse()


def test_the_reference_names_every_key():
    tables = {each for module in (records, steps) for each in vars(module).values() if isinstance(each, type)}
    tables = {each for each in tables if issubclass(each, steps.Record)} - {records.Manifest}
    keys = {field.encode_name for table in tables for field in msgspec.structs.fields(table)}
    code = " ".join(re.findall(r"`([^`\n]+)`", (DOCS / "manifest.md").read_text()))
    assert keys - set(re.findall(r"[\w-]+", code)) == set()
