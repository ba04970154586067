"""`doctor`, and machines that lack something: a compiler, LLVM, Linux, or a home that can be written."""

import os
import re
import shlex
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest

from drywarp.system import caches
from drywarp.toolchain import install
from tests.support.command import drywarp_json
from tests.support.project import CPU
from tests.support.repository import Repository

ROOT = Path(__file__).parents[2]
AS_ON_A_MAC = """
import ctypes, os, platform, select, sys, sysconfig
sysconfig.get_config_vars()
import subprocess, urllib.request
sys.platform, platform.machine, platform.system = "darwin", lambda: "arm64", lambda: "Darwin"
sys.modules["rocm"] = None
del os.memfd_create, os.sched_getaffinity, os.pidfd_open, os.pipe2, select.epoll
def refuse(event, arguments):
    if event in ("open", "os.listdir", "os.scandir") and str(arguments[0]).startswith("/proc"):
        os._exit(99)
    if event == "ctypes.dlsym" and arguments[1] == "prctl":
        os._exit(99)
sys.addaudithook(refuse)
"""


def abilities(**env):
    return {(each["backend"], each["stage"]): each for each in drywarp_json("doctor", env=env)["abilities"]}


def test_doctor_tries_what_it_finds_and_names_a_command_for_each_gap(tmp_path):
    tools = Repository(tmp_path)
    scripts = {
        "c++": '[ "$1" = --version ] || : > probe.o',
        "icpx": "true",
        "nvcc": "echo 'no host compiler' >&2; exit 1",
        "git": "echo 2.20.1",
    }
    for name, script in scripts.items():
        tools.write({name: f"#!/bin/sh\n{script}\n"})
        (tmp_path / name).chmod(0o755)
    found = abilities(PATH=tmp_path, DRYWARP_LIBLLVM="absent.so")
    works = {key for key, each in found.items() if each["available"] and key[0] != "tools"}
    assert works == {("cpu", "build"), ("hip", "compile"), ("cuda", "emulate"), ("triton", "emulate")}
    assert all(each["install"] for each in found.values() if not each["available"])
    assert "no host compiler" in found["cuda", "build"]["detail"]
    assert "2.20.1 is not >=2.38" in found["tools", "git"]["detail"]
    assert shlex.split(found["hip", "scan"]["install"]) == [
        sys.executable,
        "-m",
        "pip",
        "install",
        "rocm-llvm-python",
    ]


def test_hints_name_the_packages_of_the_extras_and_never_drywarp():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert (list(install.ZIG), list(install.TRITON)) == (extras["compile"], extras["triton"])
    assert set(shlex.split(install.program("nvcc"))[4:]) <= set(extras["cuda"])
    pages = [*ROOT.glob("src/**/*.py"), *ROOT.glob("docs/*.md"), ROOT / "README.md", ROOT / "action.yml"]
    by_name = re.compile(r"(?:pipx?|tool) install +['\"]?drywarp(?!(?:\[[\w,]+\])? ?@|-\d)")
    assert not [page for page in pages if by_name.search(page.read_text())]


def test_on_a_mac_plan_source_and_explain_work(tmp_path, folder):
    upstream = Repository(tmp_path / "upstream", {"file": ""})
    Repository(tmp_path).write({"site/sitecustomize.py": AS_ON_A_MAC})
    source = f'[source.lib]\ngit = "{upstream.root}"\n[component.a]\nsteps = [{{ run = "true" }}]'
    folder.write({"drywarp.toml": CPU + source, "build.log": "a.c:1:2: error: bad"})
    env = {"PYTHONPATH": tmp_path / "site", "XDG_CACHE_HOME": tmp_path / "cache", "HOME": tmp_path}
    for command in ("plan", "source sync", "explain build.log"):
        assert drywarp_json(*command.split(), cwd=folder.root, env=env)["status"] == "passed"


def test_the_hints_on_a_mac(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setenv("PATH", "")
    assert (install.llvm(), install.program("nvcc")) == ("brew install llvm", "")


@pytest.fixture
def no_home(tmp_path, monkeypatch):
    """Below a file, where even root cannot write."""
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return tmp_path / f"drywarp-cache-{os.geteuid()}"


def test_a_cache_that_cannot_be_written_has_a_private_spare(no_home, folder):
    assert caches.writable(caches.user_cache(), "emulator") == no_home / "drywarp" / "emulator"
    assert no_home.stat().st_mode & 0o777 == 0o700
    folder.write(
        {"drywarp.toml": CPU + '[component.a]\nsteps = [{ run = "touch $XDG_CACHE_HOME/by-a-step" }]'}
    )
    assert folder.json("check")["status"] == "passed"
    assert (no_home / "by-a-step").exists()


@pytest.mark.parametrize("planted", ["open folder", "link"])
def test_a_spare_that_others_could_have_filled_is_not_used(no_home, tmp_path, planted):
    (tmp_path / "theirs").mkdir(mode=0o700)
    if planted == "link":
        no_home.symlink_to("theirs")
    else:
        (tmp_path / "theirs").rename(no_home).chmod(0o777)
    caches._temporary_home.cache_clear()
    spare = caches.spare_home()
    assert spare.resolve() != no_home.resolve()
    assert spare.stat().st_mode & 0o777 == 0o700
