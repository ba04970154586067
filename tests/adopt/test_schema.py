"""The schema, against the loader."""

import json
import re
import tomllib
from pathlib import Path

import jsonschema
import pytest

from drywarp.adopt.schema.derive import manifest_schema
from drywarp.adopt.schema.descriptions import DESCRIPTIONS
from drywarp.manifest.load import parse_manifest
from drywarp.system.errors import DrywarpError
from tests.support.command import drywarp

ROOT = Path(__file__).parents[2]
VALIDATOR = jsonschema.Draft7Validator(manifest_schema())
LAUNCH = "[[check.c.steps]]\nlaunch = { file = 'f', kernel = 'k', block = 1, grid = ? }"
# One key of each type. The question mark takes each of the values.
PLACES = [
    *(
        f"[component.c]\n{key} = ?"
        for key in ("labels", "shards", "together", "budget.shared", "steps", "budget")
    ),
    *(f"[ci]\n{key} = ?" for key in ("prefix", "sarif", "python", "timeout", "actions")),
    *(f"[profile.p]\n{key} = ?" for key in ("warnings", "options.X", "env", "env.X")),
    *(
        "[target.t]\nbackend = ?",
        "[target.t]\nbackend = 'hip'\narch = ?",
        "[target.t]\nbackend = 'CPU'\narch = ?",
    ),
    *(
        "[lane.l]\nbudget = ?",
        "[policy]\noff = ?",
        "[tools]\ncmake = ?",
        "[check.c]\nadvisory = true\nuntil = ?",
    ),
    *("[check.c]\njob = ?", "[[check.c.steps]]\nrun = ?", "[[check.c.steps]]\nbazel.build = ?", LAUNCH),
]
VALUES = [
    *("0", "1", "-1", "64", "1000", "2.5", "true", "[]", "{}", "'2030-01-31'", "'2030-13-01'"),
    *(
        "''",
        "' '",
        "'x'",
        "'12'",
        "'0'",
        "'-3'",
        "' HIP '",
        "'hipp'",
        "'Deny'",
        "'same'",
        "'Draft'",
        "['TODO', 'x']",
    ),
    *("'1h 30M'", "'90 secs'", "'0s'", "'1d'", "'1.5'", "'4,4'", "'1,2,3,4'", "'>=3.24, <4'", "'*'", "'~3'"),
    *("['a', 'b']", "[1, '2']", "[1, 2, 3, 4]", "[['a', 'b'], 'c']", "[[['a']]]", "[{ run = 'x' }]", "[0]"),
    *("{ run = 'x' }", "{ run = 'x', cmake = {} }", "{ name = 'x' }", "{ shared = 1 }", "{ jobs = 1 }"),
    *("{ A = 'b' }", "{ '-DA' = 'b' }", "{ 'A:BOOL' = 1 }"),
]


def is_valid(text):
    return VALIDATOR.is_valid(
        json.loads(json.dumps(tomllib.loads(text), default=str))
    )  # as editors see a date


def loads(text):
    try:
        parse_manifest(text, Path())
    except DrywarpError:
        return False
    return True


@pytest.mark.parametrize("place", PLACES)
def test_it_takes_what_the_loader_takes(place):
    texts = (place.replace("?", value) for value in VALUES)
    assert [text for text in texts if is_valid(text) != loads(text)] == []


@pytest.mark.parametrize(
    "text",
    [
        "[component.a]\nartefacts = []",
        "[targets.a]",
        "[target.a]\narch = 'gfx942'",
        "[target.'a b']\nbackend = 'cpu'",
        "[source.a]\ngit = 'x'\nmirror = { file = 'f' }",
        "[check.a]\nuntil = 2030-01-01",
        "version = 2",
    ],
)
def test_a_bad_manifest_is_refused(text):
    assert (is_valid(text), loads(text)) == (False, False)


def test_a_date_needs_no_quotes():
    assert is_valid("[check.c]\nadvisory = true\nuntil = 2030-01-31")


def test_every_manifest_in_the_repository_is_valid():
    files = [*ROOT.glob("tests/cases/manifests/*.toml"), ROOT / "drywarp.toml"]
    files += (
        path for pattern in ("tests/cases/*", "examples/*") for path in ROOT.glob(f"{pattern}/drywarp.toml")
    )
    pages = (page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    blocks = [block for page in pages for block in re.findall(r"```toml\n(.*?)```", page, re.DOTALL)]
    assert len(files) > 5 < len(blocks)
    assert [text for text in (*(file.read_text() for file in files), *blocks) if not is_valid(text)] == []


def test_the_committed_copy_is_fresh():
    printed = drywarp("schema").stdout
    assert printed == (ROOT / "docs/drywarp.schema.json").read_text(), "run `drywarp schema` into that file"
    jsonschema.Draft7Validator.check_schema(schema := json.loads(printed))
    records = {"Tables": schema, **schema["definitions"]}
    assert all(keys.keys() == records[name]["properties"].keys() for name, keys in DESCRIPTIONS.items())
