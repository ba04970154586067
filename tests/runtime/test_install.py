"""The stand-ins come with the wheel, and their lack never stops an install."""

import os
import shutil
import sys
import zipfile
from pathlib import Path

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
