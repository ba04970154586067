"""Runs programs that use CUB, Thrust and CUTLASS through `drywarp run`.

It fails unless each passes its own checks, with exactly the findings that docs/ptx-evidence.md reads.
"""

import hashlib
import json
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import DRYWARP, measure
from benchmarks.packages import FOLDER, wheel
from tests.support.tools import PIP_CUDA

SOURCES = Path(__file__).parent / "cuda"
NVCC = PIP_CUDA / "bin" / "nvcc"
# By program: the kind and the header of each finding. All are warnings.
REAL = {
    "cub": [],
    "thrust": [("global-race", "get_value.h"), *[("uninitialized-shared", "block_merge_sort.cuh")] * 2],
    "cutlass": [("uninitialized-shared", "memory_sm75.h")] * 2,
    "cutlass_sparse": [],
}


def cutlass_includes() -> list[str]:
    archive = wheel("nvidia-cutlass")
    folder, parts = FOLDER / archive.stem, ("include/", "tools/util/include/")
    roots = tuple(f"cutlass_library/source/{part}" for part in parts)
    with zipfile.ZipFile(archive) as opened:
        opened.extractall(folder, [name for name in opened.namelist() if name.startswith(roots)])
    return [f"-I{folder / root}" for root in roots]


def program(name: str) -> Path:
    """Compiled once for each state of its source and of the compiler."""
    source = SOURCES / f"{name}.cu"
    flags = ["-std=c++17", "-O1", "-w", "-lineinfo", "--expt-relaxed-constexpr", "-arch=compute_90"]
    flags += ["-cudart=none", f"-L{PIP_CUDA / 'lib'}", "-l:libcudart.so.13"]
    flags += cutlass_includes() if name.startswith("cutlass") else []
    inputs = source.read_bytes() + (SOURCES / "check.h").read_bytes() + " ".join(flags).encode()
    digest = hashlib.sha256(inputs + subprocess.check_output([NVCC, "--version"])).hexdigest()[:12]
    binary = FOLDER / "cuda" / digest / name
    if not binary.exists():
        binary.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([NVCC, *flags, source, "-o", binary.with_suffix(".part")], check=True)
        binary.with_suffix(".part").rename(binary)
    return binary


def problems(name: str) -> Iterator[str]:
    report = json.loads(measure(DRYWARP, "run", "--json", "--", program(name), keep_output=True).output)
    coverage = report["coverage"]
    found = sorted(
        (each["kind"], Path(each["sites"][0]["file"]).name) for each in report["findings"] if each["sites"]
    )
    print(
        f"{name}: {report['status']}; {coverage['kernels']} kernels, {coverage['launches']} launches, "
        f"{coverage['instructions']:,} instructions, {len(found)} findings"
    )
    if (report["status"], report["program_exit"]) != ("passed", 0):
        yield f"{name} is {report['status']}, and exits with {report['program_exit']}: {coverage['unchecked']}"
    if found != REAL[name]:
        yield f"{name} gives {found}, and not the findings that were read"


if __name__ == "__main__":
    sys.exit("\n".join(problem for name in REAL for problem in problems(name)) or 0)
