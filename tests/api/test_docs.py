"""Runs the examples of docs/launch.md."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.command import drywarp, drywarp_json
from tests.support.kernels import run

ROOT = Path(__file__).parent.parent.parent


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs/launch.md").read_text(), re.M | re.S)


@pytest.fixture(scope="module")
def tilekit(tmp_path_factory):
    """As `drywarp check demo` leaves it."""
    folder = tmp_path_factory.mktemp("tilekit")
    shutil.copytree(ROOT / "examples/tilekit/gpu", folder / "gpu")
    (out := folder / ".drywarp/out/gfx942/demo").mkdir(parents=True)
    settings = {"PYTHON": sys.executable, "ARCH": "gfx942", "BUILD": str(out), "OUT": str(out)}
    env = os.environ | {f"DRYWARP_{name}": value for name, value in settings.items()}
    sources = ("gpu/src/gemm/2_tiled.cu", "gpu/src/gemm/hip/6_assembly.s")
    run("bash", ROOT / "examples/tilekit/compile.sh", *sources, cwd=folder, env=env)
    return folder


def test_the_commands_print_what_is_shown(tilekit):
    (session,) = blocks("console")
    for example in session.split("$ drywarp ")[1:]:
        command, shown = example.split("\n", 1)
        assert drywarp(*shlex.split(command), cwd=tilekit).stdout == shown


def test_the_manifest_passes(tilekit):
    (tilekit / "drywarp.toml").write_text(*blocks("toml"))
    report = drywarp_json("check", cwd=tilekit)
    assert (report["status"], report["coverage"]["launches"]) == ("passed", 2)


def test_the_python_runs(tilekit):
    (tilekit / "test_examples.py").write_text("\n".join(blocks("python")))
    options = ("-p", "no:hypothesispytest", "--drywarp-arch=gfx942,gfx950")
    assert " 2 passed" in run(sys.executable, "-m", "pytest", *options, cwd=tilekit)
