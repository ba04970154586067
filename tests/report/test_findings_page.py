"""Runs each example of docs/findings.md, and sees its finding come and, after the fix, go."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from drywarp.cli.main import drywarp as command_line
from drywarp.results.findings import Kind
from tests.support.command import drywarp
from tests.support.pages import GIT, blocks
from tests.support.tools import TOOLCHAIN, hip_flags, tool

PAGE = Path(__file__).parents[2] / "docs/findings.md"
SECTIONS = dict(re.findall(r"^### `([\w-]+)`\n(.*?)(?=^##|\Z)", PAGE.read_text(), re.M | re.S))
(FLAGS,) = re.findall(r'^FLAGS="(.*)"$', PAGE.read_text(), re.M)
(TARGET,) = re.findall(r"^\[target\.cpu\]\n.*\n", PAGE.read_text(), re.M)
IN_PROCESS = (
    "scan",
    "launch",
    "audit",
)  # these start nothing and hold no lock, and imports are most of their time


class Example:
    def __init__(self, kind, folder, programs, *, mended):
        self.folder = folder / "project"
        self.env = {**GIT, "FLAGS": FLAGS, "XDG_CACHE_HOME": str(folder / "cache")}
        self.env["PATH"] = os.pathsep.join([str(programs), os.environ["PATH"]])
        self.remedy = []
        for name, language, text in blocks(SECTIONS[kind]):
            if name:
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                content = one_side(text, "+" if mended else "-") if language == "diff" else text
                (self.folder / name).write_text(content + TARGET * (name == "drywarp.toml"))
            elif language == "console":
                self.commands = re.findall(r"^\$ (.*)", text, re.M)
                self.shown = text.rpartition(f"$ {self.commands[-1]}\n")[2]
            else:
                self.remedy = text.splitlines()

    def run(self, commands):
        """What the last command prints, and its exit code."""
        for line in commands:
            shell, _, own = (
                f"&& {line}".rpartition("&& drywarp ") if "drywarp " in line else (f"&& {line}", "", "")
            )
            if shell:
                subprocess.run(
                    ["sh", "-ec", shell[3:]], cwd=self.folder, env=os.environ | self.env, check=True
                )
            if own:
                output, code = self.drywarp(shlex.split(own.removesuffix("> /dev/null")))
        return without_times(output).replace(str(self.folder), "/project"), code

    def drywarp(self, words):
        if words[0] not in IN_PROCESS:
            done = drywarp(*words, cwd=self.folder, env=self.env)
            return done.stdout, done.returncode
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.folder)
            done = CliRunner().invoke(command_line, words, standalone_mode=False, catch_exceptions=False)
        return done.stdout, done.return_value


def one_side(diff, sign):
    return "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] in (" ", sign))


def without_times(text):
    return re.sub(r"after \d+ s", "after 0 s", text)


def write_programs(folder):
    """`hipcc` is clang with Debian's HIP runtime. Device code alone needs only the start of the shim."""
    hip_flags()
    shim = (TOOLCHAIN / "hip-shim.h").read_text()
    shim = shim.replace(
        " inline ", " inline __attribute__((nodebug)) "
    )  # so that findings name the caller's line
    for name, text in {"host": shim, "device": re.sub(r"#include <.*", "", shim)}.items():
        (folder / name / "hip").mkdir(parents=True)
        (folder / name / "hip/hip_runtime.h").write_text(text)
    clang = shlex.join([tool("clang++-22"), "-x", "hip", "-nogpulib", "-nogpuinc", "-w"])
    scripts = {
        "hipcc": f'[ "$1" != --genco ] && exec {clang} -I"$here/host" "$@" -lamdhip64\n'
        f'shift; exec {clang} -I"$here/device" --cuda-device-only "$@"',
        "nvcc": f'exec {shlex.quote(tool("nvcc"))} "$@"',
    }
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\nhere={shlex.quote(str(folder))}\n{script}\n")
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return write_programs(tmp_path_factory.mktemp("programs"))


def test_every_kind_has_an_example_and_a_link():
    assert sorted(SECTIONS) == sorted(Kind)
    assert [kind for kind in Kind if f"[`{kind}`](#{kind})" not in PAGE.read_text()] == []


@pytest.mark.parametrize("kind", SECTIONS)
def test_the_example_shows_the_finding_and_the_fix_mends_it(kind, programs, tmp_path):
    example = Example(kind, tmp_path / "faulty", programs, mended=False)
    output, _ = example.run(example.commands)
    assert output == example.shown
    assert set(re.findall(r"^(?:error|warning)\[([\w-]+)\]", output, re.M)) == {kind}

    if not example.remedy:
        example = Example(kind, tmp_path / "mended", programs, mended=True)
    output, code = example.run(example.remedy or example.commands)
    assert (code, re.findall(r"^(?:error|warning|note)\[.*", output, re.M)) == (0, [])
