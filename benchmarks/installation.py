"""Installs the last commit as a user would, each time in a new environment outside the checkout, and uses it.

Run it as root, which can become a user who can write nothing but a project and /tmp.
"""

import json
import os
import pwd
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

from tests.support.gpu_programs import hip_command
from tests.support.kernels import run

ROOT = Path(__file__).parent.parent
PYTHON = "/usr/bin/python3"  # one that any user can run
PLATFORMS = {
    "macosx_14_0_arm64": {"sys_platform": "darwin", "platform_machine": "arm64"},
    "macosx_14_0_x86_64": {"sys_platform": "darwin", "platform_machine": "x86_64"},
    "manylinux_2_28_aarch64 manylinux_2_27_aarch64 manylinux2014_aarch64": {"platform_machine": "aarch64"},
}
AS_ON_ARM = "import platform; platform.machine = lambda: 'aarch64'"
KERNEL = """
__global__ void reverse(int* data) {
  __shared__ int tile[128];
  tile[threadIdx.x] = threadIdx.x;
  data[threadIdx.x] = tile[127 - threadIdx.x];
}
"""
MAIN = "int main() { int* data; hipMalloc(&data, 512); reverse<<<1, 128>>>(data); return hipDeviceSynchronize(); }"
HOST = """cmake_minimum_required(VERSION 3.19)
project(host C)
add_library(host SHARED host.c)
"""


class User:
    def __init__(self, environment, home, project, name=None):
        self.program, self.project, self.name = environment / "bin/drywarp", project, name
        self.env = {"PATH": os.defpath, "HOME": str(home), "TMPDIR": str(project.parent / "tmp")}

    def expect(self, status, *arguments, kind=None, saying=""):
        began, who = time.monotonic(), self.name and pwd.getpwnam(self.name)
        done = subprocess.run(
            [self.program, *arguments[:1], "--json", *arguments[1:]],
            cwd=self.project,
            env=self.env,
            capture_output=True,
            text=True,
            check=False,
            **({"user": who.pw_uid, "group": who.pw_gid, "extra_groups": []} if who else {}),
        )
        report = json.loads(done.stdout or sys.exit(done.stderr))
        kinds = [finding["kind"] for finding in report["findings"]]
        assert (report["status"], kinds) == (status, [kind] if kind else []), done.stdout + done.stderr
        assert saying in done.stdout, done.stdout
        print(f"  {arguments[0]:8} {status:10} {time.monotonic() - began:6.1f} s", flush=True)

    def use_everything(self):
        self.expect("passed", "init")
        self.expect("passed", "check", saying='"audited_kernels":1')
        self.expect("passed", "scan", "../app", saying='"kernels":1')
        self.expect(
            "failed", "launch", "../app", "reverse", "--grid=1", "--block=128", "i32[128]", kind="shared-race"
        )
        self.expect("failed", "run", "--", "../app", kind="shared-race")


def pip(*arguments):
    run(sys.executable, "-m", "pip", "--quiet", *arguments)


def install(folder, requirement):
    run(PYTHON, "-m", "venv", "--without-pip", folder)
    pip("--python", folder / "bin/python", "install", "--no-compile", requirement)
    return folder


def new_project(folder):
    (folder / "host").mkdir(parents=True)
    for name, text in {
        "k.hip": KERNEL,
        "host/CMakeLists.txt": HOST,
        "host/host.c": "int f() { return 1; }",
    }.items():
        (folder / name).write_text(text)
    return folder


def every_dependency_has_wheels(scratch):
    requirements = list(
        map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    )
    for tags, facts in PLATFORMS.items():
        wanted = [
            each.name + str(each.specifier)
            for each in requirements
            if not each.marker or each.marker.evaluate(facts)
        ]
        platforms = (f"--platform={tag}" for tag in tags.split())
        pip(
            "download",
            "--only-binary=:all:",
            "--python-version=3.12",
            *platforms,
            "--dest",
            scratch / "wheels",
            *wanted,
        )
        print(f"{tags.split()[0]}: all {len(wanted)} dependencies have wheels", flush=True)


def main():
    with tempfile.TemporaryDirectory(prefix="drywarp-installation-") as name:
        (scratch := Path(name)).chmod(0o755)
        (scratch / "tmp").mkdir()
        (scratch / "tmp").chmod(0o1777)
        (scratch / "app.hip").write_text(KERNEL + MAIN)
        run(*hip_command(), scratch / "app.hip", "-lamdhip64", "-o", scratch / "app")
        run("git", "clone", "--quiet", ROOT, scratch / "clone")
        pip("wheel", "--no-deps", "--wheel-dir", scratch, scratch / "clone")
        [wheel] = scratch.glob("*.whl")

        print(
            f"{wheel.name}, for a user who is not root, with a read-only home and site-packages", flush=True
        )
        from_wheel = install(scratch / "from-wheel", f"{wheel}[compile]")
        (scratch / "read-only").mkdir(mode=0o555)
        nobody = User(from_wheel, scratch / "read-only", new_project(scratch / "theirs"), "nobody")
        run("chown", "-R", "nobody", nobody.project)
        nobody.use_everything()
        [spare] = scratch.glob("tmp/drywarp-cache-*")
        assert spare.stat().st_mode & 0o777 == 0o700
        assert {"emulator", "numba"} <= {each.name for each in (spare / "drywarp").iterdir()}

        print("git+file://, with no extra", flush=True)
        from_git = install(scratch / "from-git", f"git+{(scratch / 'clone').as_uri()}")
        user = User(from_git, scratch / "home", new_project(scratch / "ours"))
        user.env["DRYWARP_CACHE"] = str(spare / "drywarp")  # saves compiling the emulator again
        user.use_everything()
        nobody.expect("passed", "clean", saying='"kind":"numba"')

        print("as on Arm: no stand-ins, and no LLVM", flush=True)
        (scratch / "site").mkdir()
        (scratch / "site/sitecustomize.py").write_text(AS_ON_ARM)
        build = [
            sys.executable,
            "-c",
            f"{AS_ON_ARM}; from hatchling.build import build_wheel; build_wheel('../arm')",
        ]
        run(*build, cwd=scratch / "clone")
        [portable] = scratch.glob("arm/*-none-any.whl")
        pip("--python", from_git / "bin/python", "uninstall", "--yes", "drywarp", "rocm-llvm-python")
        pip("--python", from_git / "bin/python", "install", "--no-compile", "--no-deps", portable)
        user.env |= {"PYTHONPATH": str(scratch / "site"), "DRYWARP_LIBLLVM": "absent.so"}
        user.expect("passed", "plan")
        user.expect("passed", "explain", "k.hip")
        user.expect("passed", "doctor", saying="install libllvm22")
        user.expect("incomplete", "scan", "../app", saying="install libllvm22")
        user.expect(
            "incomplete",
            "launch",
            "../app",
            "reverse",
            "--grid=1",
            "--block=1",
            "null",
            saying="install libllvm22",
        )
        user.expect("incomplete", "run", "--", "../app", saying="Linux on x86-64")
        every_dependency_has_wheels(scratch)


if __name__ == "__main__":
    main()
