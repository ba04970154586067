"""Removes each barrier and wait from tilekit's kernels in turn, and requires `drywarp check` to report the fault.

A mutant counts as caught only if the check fails with a race or a hazard. A failed build or test is not enough.
To save time only some of the tests run, which can hide a fault but not invent one.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

TILEKIT = Path(__file__).parent.parent / "examples" / "tilekit"
BACKENDS = {"cuda": "cuda", "gfx942": "hip", "gfx950": "hip"}
TESTS = "Ladder.AlignedRows/*:Transpose.AwkwardSizes:OnRows.AwkwardSizes/rms_norm"
FAULTS = {"shared-race", "register-hazard"}
SYNCHRONISATION = re.compile(
    r"""\s*( __syncthreads\(\); | __syncwarp\(\); | wait_for_\w+<.*; | s_barrier | s_waitcnt\ \S+
           | asm\ volatile\("(cp\.async\.(wait|commit)|s_waitcnt).*; )""",
    re.VERBOSE,
)
# Any line of code with one of these that the pattern above misses would go untested.
SUSPECT = re.compile(r"__sync|s_barrier|s_waitcnt|wait_group|wait_all|bar\.sync")


class Site(NamedTuple):
    path: Path
    index: int
    text: str


def sites(root: Path) -> Iterator[Site]:
    for path in sorted(each for each in (root / "gpu/src").rglob("*") if each.is_file()):
        for index, line in enumerate(path.read_text().splitlines()):
            if found := SYNCHRONISATION.match(line):
                yield Site(path, index, found[1])
            elif SUSPECT.search(line.partition(";" if path.suffix == ".s" else "//")[0]):
                sys.exit(f"{path}:{index + 1} synchronises in a way that this script cannot remove")


def check(root: Path, target: str) -> tuple[str, set[str]]:
    """The status, and the kinds of its errors."""
    command = [
        sys.executable,
        "-m",
        "drywarp",
        "check",
        "kernels",
        "--lane",
        "pr",
        "--target",
        target,
        "--json",
    ]
    done = subprocess.run(
        command,
        cwd=root,
        env=os.environ | {"GTEST_FILTER": TESTS},
        capture_output=True,
        text=True,
        check=False,
    )
    if not done.stdout:
        sys.exit(done.stderr)
    report = json.loads(done.stdout)
    return report["status"], {each["kind"] for each in report["findings"] if each["severity"] == "error"}


def is_caught(root: Path, target: str, site: Site) -> bool:
    original = site.path.read_text()
    lines = original.splitlines(keepends=True)
    lines[site.index] = "\n"
    site.path.write_text("".join(lines))
    status, kinds = check(root, target)
    site.path.write_text(original)

    faults = sorted(kinds & FAULTS) if status == "failed" else []
    verdict = ", ".join(faults) or f"SURVIVED ({status}: {', '.join(kinds) or 'no error'})"
    place = f"{site.path.relative_to(root / 'gpu/src')}:{site.index + 1}"
    print(f"{target:8}{place:34}{site.text[:44]:46}{verdict}", flush=True)
    return bool(faults)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(BACKENDS), help=f"some of {', '.join(BACKENDS)}")
    parser.add_argument("--only", default="", help="a part of the names of the files to change")
    options = parser.parse_args()

    caught: list[bool] = []
    with tempfile.TemporaryDirectory() as folder:
        root = shutil.copytree(
            TILEKIT, Path(folder, "tilekit"), ignore=shutil.ignore_patterns(".drywarp", "build")
        )
        for target in options.targets:
            if (unchanged := check(root, target)) != ("passed", set()):
                sys.exit(f"with nothing removed, {target} gives {unchanged}")
            foreign = set(BACKENDS.values()) - {BACKENDS[target]}
            caught += [
                is_caught(root, target, site)
                for site in list(sites(root))
                if site.path.parent.name not in foreign and options.only in site.path.name
            ]
    print(f"{sum(caught)} of {len(caught)} mutants were caught")
    return not (caught and all(caught))


if __name__ == "__main__":
    sys.exit(main())
