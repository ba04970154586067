"""The stand-ins come with the wheel. If they are missing or damaged, they are built when they are needed."""

import os
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from drywarp.runtime.native import build, find
from tests.support.gpu_programs import Run
from tests.support.kernels import run

ROOT = Path(__file__).parent.parent.parent


def wheel(folder, *, first=""):
    script = f"import hatchling.build, platform; {first}\nprint(hatchling.build.build_wheel({str(folder)!r}))"
    return folder / run(sys.executable, "-c", script, cwd=ROOT).strip()


def test_a_wheel_runs_programs_with_no_compiler(programs, tmp_path):
    built = wheel(tmp_path)
    assert built.name.endswith("-py3-none-linux_x86_64.whl")
    shutil.unpack_archive(built, tmp_path / "site", "zip")
    script = f'"$0" clean missing_barrier; {shutil.which("realpath")} $DRYWARP_RUN/lib'
    env = {"PYTHONPATH": str(tmp_path / "site"), "PATH": os.devnull}
    report = Run("/bin/sh", "-c", script, programs.of("faults", "hip"), env=env)
    report.assert_clean()
    assert report.output.startswith(str(tmp_path / "site/drywarp/runtime/native/lib-"))


def test_another_platform_gets_a_wheel_without_them(tmp_path):
    built = wheel(tmp_path, first="platform.machine = lambda: 'riscv64'")
    assert built.name.endswith("-none-any.whl")
    with zipfile.ZipFile(built) as archive:
        assert not [name for name in archive.namelist() if "/lib-" in name]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Empty, for an install that has no stand-ins. To save time, compiling only copies them."""
    whole = find.stand_ins()
    monkeypatch.setattr(build, "_compile", lambda _, scratch: shutil.copytree(whole, scratch / "lib"))
    monkeypatch.setattr(find, "__file__", str(tmp_path / "find.py"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("DRYWARP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: os.truncate(path, 1000)], ids=["gone", "cut"])
def test_damaged_stand_ins_are_built_again(cache, damage):
    library = find.stand_ins() / build.FORWARD
    content = library.read_bytes()
    damage(library)
    assert (find.stand_ins().parent, library.read_bytes()) == (cache, content)


def test_a_cache_that_cannot_be_written_gives_way_to_a_spare_one(cache):
    cache.touch()
    assert build.is_whole(find.stand_ins())
