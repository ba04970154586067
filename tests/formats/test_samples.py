"""Files that a project commits keep opening, however they were saved, and a newer format is refused."""

import re
from collections.abc import Mapping
from datetime import date
from pathlib import Path

import msgspec
import pytest

from drywarp.manifest import ci, records, steps
from drywarp.manifest.load import load_manifest
from drywarp.manifest.lock import Pin, lock_bytes, read_lock
from drywarp.plan.timings import Timing, read_timings
from drywarp.results.baseline import Baseline, Entry
from drywarp.system import files
from drywarp.system.stored import NewerFormatError
from tests.support.command import drywarp_json
from tests.support.errors import refused
from tests.support.saving import SAVED_AS

SAMPLES = Path(__file__).parent / "version-1"
READERS = {
    "drywarp.toml": lambda path: msgspec.structs.replace(
        load_manifest(path.parent), root=None, document=None
    ),
    "drywarp.lock": lambda path: read_lock(path.parent),
    "drywarp.baseline.json": Baseline.load,
    "drywarp.timings.json": read_timings,
}
each_file = pytest.mark.parametrize("name", READERS)


def sample(name):
    return READERS[name](SAMPLES / name)


def fields_in_use(value):
    """Those that differ from their defaults, anywhere in the value."""
    if isinstance(value, Mapping | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from fields_in_use(item)
    elif isinstance(value, msgspec.Struct):
        for field in msgspec.structs.fields(value):
            if (item := getattr(value, field.name)) != field.default and item != {}:
                yield type(value), field.name
                yield from fields_in_use(item)


def test_the_samples_use_every_field():
    tables = {
        each for module in (ci, records, steps) for each in vars(module).values() if isinstance(each, type)
    }
    tables = {each for each in tables if issubclass(each, steps.Record)} - {records.Tables}
    fields = {(each, name) for each in (*tables, Pin, Entry, Timing) for name in each.__struct_fields__}
    unused = fields.difference(*(fields_in_use(sample(name)) for name in READERS))
    assert unused == {(records.Manifest, "version")}


def test_the_manifest():
    manifest = sample("drywarp.toml")
    blas = manifest.components["blas"]
    assert manifest.targets["gfx942"].arch == ("gfx942:xnack-", "gfx1100")
    assert (dict(blas.options), blas.steps[0].timeout) == ({"BLAS_INT8": "ON", "TILES": "16;32"}, 5400)
    assert (blas.steps[-1].launch.grid, blas.steps[-1].launch.args[-1]) == ((2, 2), "4")
    assert (manifest.checks["races"].until, manifest.lanes["pr"].budget.critical_path) == (
        date(2030, 1, 31),
        30,
    )


def test_the_lock():
    assert sample("drywarp.lock") == {
        "dnn": Pin(commit="89abcdef" * 5, date="2025-06-07T08:09:10Z"),
        "xla": Pin(commit="01234567" * 5, date="2026-01-02T03:04:05Z", no_patches=True),
    }
    assert lock_bytes(sample("drywarp.lock")) == (SAMPLES / "drywarp.lock").read_bytes()


def test_the_timings():
    assert sample("drywarp.timings.json") == {
        "blas on gfx942": Timing(steps=412.5, scan=31.25),
        "check races on gfx942": Timing(steps=48),
    }


def test_the_baseline_still_accepts_its_findings():
    """So the ids of findings are a part of the format."""
    report = drywarp_json("scan", "early.s", cwd=SAMPLES)
    assert (report["status"], [each["accepted"] for each in report["findings"]]) == ("passed", ["déjà vu"])


@each_file
@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_as_people_save_it(name, save, tmp_path):
    (tmp_path / name).write_bytes(save((SAMPLES / name).read_text()))
    assert READERS[name](tmp_path / name) == sample(name)


@each_file
def test_a_version_in_quotes(name, tmp_path):
    (tmp_path / name).write_text(
        re.sub(r'^( *"?version"? ?[=:] )1', r'\1"1"', (SAMPLES / name).read_text(), flags=re.M)
    )
    assert '"1"' in (tmp_path / name).read_text()
    assert READERS[name](tmp_path / name) == sample(name)


def test_a_slip_in_json_is_named_by_its_line(tmp_path):
    (tmp_path / "baseline").write_text('{\n"version": 1,\n"findings": [,]\n}')
    with refused(r"\(line 3\)"):
        Baseline.load(tmp_path / "baseline")


@each_file
def test_a_blank_file_holds_nothing(name, tmp_path):
    (tmp_path / name).write_text("\r\n")
    assert {field for _, field in fields_in_use(READERS[name](tmp_path / name))} <= {"root", "document"}


@each_file
def test_a_newer_format_is_refused_whatever_its_shape(name, tmp_path):
    (tmp_path / "drywarp.toml").write_text('source.up.git = "up"\ncheck.a.steps.run = "true"')
    (tmp_path / name).write_text(
        '{"shape": [], "version": 2}' if "json" in name else "shape = []\nversion = 2"
    )
    command = {"drywarp.lock": ["source", "sync"], "drywarp.timings.json": ["plan"]}.get(name, ["check"])
    error = drywarp_json(*command, cwd=tmp_path)["error"]
    assert re.fullmatch(f".*{name} has format version 2, and this drywarp reads up to 1", error["message"])
    assert error["hint"] == "upgrade drywarp"


@pytest.mark.parametrize("version", ["2.1", '"2.0"'])
def test_a_newer_version_need_not_be_whole(version, tmp_path):
    (tmp_path / "baseline").write_text(f'{{"version": {version}}}')
    with pytest.raises(NewerFormatError):
        Baseline.load(tmp_path / "baseline")


ENDLESS = {
    "toml": [
        "a = " + "[" * 100_000,
        "a = " + "[" * 40 + "]" * 40,
        "a = " + "{ b = " * 100_000,
        "a." * 100_000 + "a = 1",
        "[" + '"a b" . ' * 100_000 + "a]",
    ],
    "json": ['{"version": 1, "a": ' + "[" * 100_000],
}


@each_file
def test_nesting_without_end_is_refused(name, tmp_path):
    for text in ENDLESS["json" if "json" in name else "toml"]:
        (tmp_path / name).write_text(text)
        with refused("nested"):
            READERS[name](tmp_path / name)


@each_file
def test_a_file_without_end_is_refused(name, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LARGEST_TEXT", 2 << 20)
    (tmp_path / name).symlink_to("/dev/zero")
    with refused("larger than the limit of 2 MiB"):
        READERS[name](tmp_path / name)
