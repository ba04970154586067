import fcntl
import os
import tempfile
from pathlib import Path

import pytest

from drywarp.adopt import clean
from drywarp.build.bazel import output_base
from drywarp.emulator.native import machine
from drywarp.emulator.native.cache import cached
from drywarp.runtime.native import build
from drywarp.system.caches import in_use
from tests.support.command import drywarp_json
from tests.support.project import CPU
from tests.support.repository import Repository
from tests.support.tools import tool

KEPT = ("sources", "refs", "bump", "bump-state", "git", "rescued", "journal", "replaced", "packages")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name, value in {"XDG_CACHE_HOME": "home", "DRYWARP_CACHE": "code"}.items():
        monkeypatch.setenv(name, str(tmp_path / value))
    monkeypatch.setattr(clean, "PACKAGE", tmp_path / "package")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return Repository(tmp_path)


def files_in(folder):
    return {
        os.path.relpath(Path(place, name), folder) for place, _, names in os.walk(folder) for name in names
    }


def test_it_frees_what_drywarp_made_and_nothing_else(home, folder):
    others = {
        *(f"{folder.root.name}/.drywarp/{name}/file" for name in KEPT),
        *("code/notes.txt", "code/emulator/main.c", f"code/emulator/src/{'0' * 32}", "code/numba/mine/f.nbi"),
        *(f"code/emulator/{machine.identity()}/notes", "code/lib-mine/a", "home/drywarp/bazel/mine/a"),
        *("package/scan/waits.py", "home/drywarp/in-use.lock", f"{folder.root.name}/.drywarp/check.lock"),
    }
    home.write(dict.fromkeys(others, "mine"))
    cached(machine.identity(), "core", lambda: b"code")
    cached(f"{machine.identity()}/{'1' * 32}", "handler", lambda: b"code")
    home.write(
        {f"home/drywarp/{build.folder_name()}/a.so": "1", "package/scan/__pycache__/waits.f-1.py311.nbi": "1"}
    )
    home.write(
        {output_base(folder.root, "cpu") / "x": "1", f"code/numba/scan_{'a' * 40}/f-1.py311.1.nbc": "1"}
    )
    folder.write({f".drywarp/{name}/file": "1" for name in ("build", "out", "logs", "cache", "trial")})
    output_base(folder.root, "cpu").chmod(0o555)
    before = files_in(home.root)
    size = sum((home.root / name).stat().st_size for name in before - others)

    shown = folder.json("clean", "--dry-run")
    assert (sum(each["bytes"] for each in shown["caches"]), shown["freed_bytes"]) == (size, 0)
    assert files_in(home.root) == before
    assert {each["kind"] for each in folder.json("clean", "LOGS")["caches"]} == {"logs"}
    assert folder.json("clean")["freed_bytes"] == size - 1
    assert files_in(home.root) == others


@pytest.mark.parametrize("link", [".drywarp", ".drywarp/build", ".drywarp/cache", ".drywarp/out/inner"])
def test_it_follows_no_link(home, folder, link):
    mine = {"mine/file", "mine/build/file", "mine/cache/file"}
    home.write(dict.fromkeys(mine, "mine"))
    (folder.root / link).parent.mkdir(parents=True, exist_ok=True)
    (folder.root / link).symlink_to(home.root / "mine")
    folder.json("clean")
    assert mine <= files_in(home.root)


def test_it_leaves_a_running_check_its_files(home, folder):
    folder.write({".drywarp/out/file": "1"})
    home.write({f"home/drywarp/{build.folder_name()}/a.so": "1"})
    with (folder.root / ".drywarp/check.lock").open("a") as lock, in_use():
        fcntl.flock(lock, fcntl.LOCK_EX)
        report = folder.json("clean")
    assert (report["status"], len(report["coverage"]["unchecked"]), report["freed_bytes"]) == (
        "incomplete",
        2,
        0,
    )
    assert folder.json("clean")["freed_bytes"] == 2


def test_a_real_check_holds_both_locks(folder):
    tool("flock")
    script = (
        "flock -n .drywarp/check.lock true || flock -n $XDG_CACHE_HOME/drywarp/in-use.lock true || echo held"
    )
    folder.write({"drywarp.toml": f'{CPU}[component.a]\nsteps = [{{ run = "{script}", expect = "held" }}]'})
    assert drywarp_json("check", cwd=folder.root)["status"] == "passed"


def test_a_clone_goes_only_when_named_and_when_no_work_builds_on_it(home, folder):
    upstream = Repository(home.root / "upstream", {"file": "theirs"})
    folder.write({"drywarp.toml": f'[source.lib]\ngit = "{upstream.root}"'})
    folder.json("source", "sync")
    tree = Repository(folder.root / ".drywarp/sources/lib")
    assert folder.json("clean")["freed_bytes"] == 0
    tree.write({"file": "mine"})
    assert "sources/lib builds on it" in folder.json("clean", "git")["coverage"]["unchecked"][0]
    assert tree.git("show", "HEAD:file") == "theirs"
    tree.write({"file": "theirs"})
    assert folder.json("clean", "git")["freed_bytes"] > 0
    assert folder.json("source", "sync")["status"] == "passed"
    assert tree.git("show", "HEAD:file") == "theirs"
