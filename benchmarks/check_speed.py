"""A cold `drywarp check` beside the bare CMake commands, and then a check with nothing to do.

The two cold builds run at the same time, on one core each, so that any other load slows both alike.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.measure import DRYWARP, verdict

UNITS = 24  # of about three seconds each
OTHER_FILES = 5000
MANIFEST = """
target.cpu.backend = "cpu"
[component.lib]
steps = [{ cmake = { options = { CMAKE_BUILD_TYPE = "Release" } } }]
artifacts = ["lib/libmatch.so"]
"""
LISTS = """
cmake_minimum_required(VERSION 3.20)
project(match CXX)
file(GLOB sources src/*.cpp)
add_library(match SHARED ${sources})
install(TARGETS match DESTINATION lib)
"""
BARE = (
    "cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release && cmake --build build --parallel 1"
    " && cmake --install build --prefix out"
)


def write_project(root: Path) -> None:
    files = {"drywarp.toml": MANIFEST, "CMakeLists.txt": LISTS}
    for n in range(UNITS):
        body = f'bool match{n}(const char *s) {{ return std::regex_match(s, std::regex("a{{{n}}}")); }}'
        files[f"src/{n}.cpp"] = f"#include <regex>\n{body}\n"
    files |= {f"data/{n // 100}/{n}.txt": str(n) * 1000 for n in range(OTHER_FILES)}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    subprocess.run("git init -q && git add .", shell=True, cwd=root, check=True)


def timed(command: list[object], root: Path) -> tuple[float, float]:
    """Seconds on the clock, and of CPU time in the command and all its children."""
    env = {**os.environ, "CCACHE_DIR": str(root.parent / "ccache")}
    start = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=root, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{command} exited with {process.returncode}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def main() -> None:
    check = [DRYWARP, "check", "--jobs", "1"]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as threads:
        ours, theirs = Path(folder, "ours"), Path(folder, "theirs")
        write_project(ours)
        write_project(theirs)
        (wall, cpu), (bare_wall, bare_cpu) = threads.map(timed, [check, ["bash", "-c", BARE]], [ours, theirs])
        print(f"cold, {'with' if shutil.which('ccache') else 'without'} ccache on drywarp's side:")
        print(f"  clock: drywarp {wall:.1f} s, bare {bare_wall:.1f} s, ratio {wall / bare_wall:.3f}")
        print(f"  CPU:   drywarp {cpu:.1f} s, bare {bare_cpu:.1f} s, ratio {cpu / bare_cpu:.3f}")
        print(
            f"  within 5% on a project of a minute or more: {verdict(bare_wall >= 60 and wall <= 1.05 * bare_wall)}"
        )

        idle = min(timed(check, ours)[0] for _ in range(10))
        python = min(timed([sys.executable, "-c", "pass"], ours)[0] for _ in range(10))
        print(
            f"nothing to do, {UNITS + OTHER_FILES:,} files: {idle:.3f} s, {idle / python:.0f} times an empty Python"
        )
        print(f"  under 0.5 s: {verdict(idle < 0.5)}")


if __name__ == "__main__":
    main()
