"""Strikes a whole `drywarp check` at every write, and holds the next check to the right result.

The check syncs a patched source, builds it with CMake, audits, scans, launches and emulates, and writes every
report, a baseline and the timings. The disk is a small tmpfs that really fills up. Where none can be mounted, a
limit on the size of files stands in for it.
"""

import argparse
import contextlib
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from benchmarks.measure import DRYWARP
from drywarp.runtime.native import build as stand_ins
from drywarp.system.caches import code_cache
from tests.support import faults
from tests.support.kernels import build
from tests.support.programs import REVERSE, hip
from tests.support.repository import Repository
from tests.support.tools import tool

RACES = Path(__file__).parents[1] / "tests/cases/races"
MANIFEST = """
target.amd = { backend = "hip", arch = "gfx942" }
source.up = { git = "../../upstream", patches = "patches", mirror = { file = "pins.env", key = "UP" } }
component.host = { source = "up", paths = "word.h", steps = [
  { cmake.options.HEADERS = "${DRYWARP_ROOT}" },
  { run = '"$DRYWARP_OUT/bin/say" > "$DRYWARP_OUT/said"' },
] }
component.gpu = { needs = "host", paths = "gpu/**", artifacts = "*.co", steps = [
  { run = 'cp gpu/* "$DRYWARP_OUT"' },
  { launch = { file = "k.co", kernel = "k", grid = 1, block = 64, args = ["i32[64]=zeros", "i32[64]"] } },
  { emulate = '"$DRYWARP_OUT/app"' },
] }
"""
UPSTREAM = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_executable(say say.c)\n"
    "target_include_directories(say PRIVATE ${HEADERS})\ninstall(TARGETS say)\n",
    # It does not ask whether its writes worked, as few programs do.
    "say.c": '#include <stdio.h>\n#include "word.h"\nint main(void) {\n'
    "  for (int i = 0; i < 9999; i++) puts(WORD);\n}\n",
}
PATCH = "--- /dev/null\n+++ b/added\n@@ -0,0 +1 @@\n+patched\n"
APP = (
    REVERSE.replace("NAME", "reverse")
    .replace("__syncthreads();", "")
    .replace("63", "127")
    .replace("64", "128")
)
APP += "int main() { float *x; hipMalloc((void **)&x, 512); hipMemset(x, 0, 512); reverse<<<1, 128>>>(x); }"
REPORTS = {"--json-file": "r.json", "--sarif": "r.sarif", "--junit": "r.xml", "--html": "r.html"}
HOOK = """
import sys
sys.path.append({folder!r})
import faults
faults.strike_at({nth}, lambda: faults.{strike}, {tally!r})
"""
ROOM = (0, 0, 4096, 16384, 65536, 262144)  # what is left for the write that fills the disk


class Rig:
    def __init__(self, folder: Path, is_mounted: bool) -> None:
        self.folder, self.disk, self.is_mounted = folder, folder / "disk", is_mounted
        self.root = self.disk / "project"
        places = {"HOME": "home", "XDG_CACHE_HOME": "home/cache", "TMPDIR": "tmp"}
        self.env = {name: str(self.disk / place) for name, place in places.items()}
        self.env = {**os.environ, **self.env, "DRYWARP_CACHE": str(code_cache()), "STRUCK": str(folder)}
        Repository(folder / "upstream", UPSTREAM)
        for place in ("project/gpu", "project/patches", "home", "tmp"):
            (self.disk / place).mkdir(parents=True)
        files = {"drywarp.toml": MANIFEST, "patches/1.patch": PATCH, "word.h": '#define WORD "one"\n'}
        Repository(self.root).write(files)
        shutil.copy(build(folder / "k.co", (RACES / "load-use.race.s").read_text()), self.root / "gpu")
        (folder / "app.hip").write_text(APP)
        hip(self.root / "gpu/app", "-w", folder / "app.hip", "-lamdhip64")

    def start(self, *options: str, **env: str) -> subprocess.Popen[str]:
        reports = [word for pair in REPORTS.items() for word in pair]
        return subprocess.Popen(
            ["env", "--default-signal=INT", DRYWARP, "check", *reports, *options],
            cwd=self.root,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def result(self) -> tuple:
        self.start().communicate()
        report = json.loads((self.root / "r.json").read_text())
        coverage = {key: report["coverage"][key] for key in ("kernels", "launches", "unchecked")}
        said = Counter((self.root / ".drywarp/out/amd/host/said").read_text().split("\n"))
        return report["status"], sorted(each["id"] for each in report["findings"]), coverage, said

    def struck(self, strike: str, nth: int = 0, after: float = 0) -> tuple[int, str]:
        """Returns how the command ended, and what it printed."""
        (tally := self.folder / "tally").write_bytes(b"")
        (hook := self.folder / "hook").mkdir(exist_ok=True)
        script = HOOK.format(
            folder=str(Path(faults.__file__).parent), nth=nth, strike=strike, tally=str(tally)
        )
        (hook / "sitecustomize.py").write_text(script)
        path = os.pathsep.join(filter(None, (str(hook), self.env.get("PYTHONPATH"))))
        running = self.start("--baseline", "known.json", "--write-baseline", PYTHONPATH=path)
        (self.folder / "group").write_text(str(running.pid))
        if after:
            time.sleep(after)
            with contextlib.suppress(ProcessLookupError):
                faults.interrupt(running.pid)
        printed = running.communicate()[0]
        (self.disk / "filler").unlink(missing_ok=True)
        return running.returncode, printed

    def faults_after(self, code: int, printed: str, right: object) -> list[str]:
        found = ["a traceback"] * ("Traceback" in printed or "Exception ignored" in printed)
        found += [f"exit code {code}"] * (code not in (0, 1, 2, 3, 130))
        found += [f"process {each} is left" for each in faults.processes_with(f"STRUCK={self.folder}")]
        found += [f"{each.name} is left" for each in self.root.glob(".*.tmp")]
        try:
            for path in (*self.root.glob("*.json"), *self.root.glob("*.sarif")):
                json.loads(path.read_text())
            for path in self.root.glob("*.xml"):
                ElementTree.parse(path)
            if (result := self.result()) != right:
                found.append(f"the next check gave {result}")
        except (OSError, ValueError, ElementTree.ParseError) as error:
            found.append(repr(error))
        return found

    def keep(self) -> None:
        shutil.rmtree(self.folder / "start", ignore_errors=True)
        shutil.copytree(self.disk, self.folder / "start", symlinks=True)

    def restore(self) -> None:
        for each in self.disk.iterdir():
            shutil.rmtree(each)
        shutil.copytree(self.folder / "start", self.disk, symlinks=True, dirs_exist_ok=True)


def sweep(rig: Rig, title: str, every: int, pick: random.Random) -> int:
    rig.keep()
    rig.restore()
    began = time.monotonic()
    rig.struck("kill()")
    seconds, writes = time.monotonic() - began, (rig.folder / "tally").stat().st_size
    right = rig.result()
    assert (right[0], len(right[1]), right[2]["launches"], right[2]["unchecked"]) == ("failed", 2, 2, []), (
        right
    )
    interrupt = f"interrupt(int(open({str(rig.folder / 'group')!r}).read()))"
    full = f"fill({str(rig.disk / 'filler')!r}, {{}})" if rig.is_mounted else "limit_files({})"
    points = range(pick.randint(1, every), writes + 1, every)
    trials = {
        "a full disk": [(full.format(pick.choice(ROOM)), nth, 0.0) for nth in points],
        "Ctrl-C at a write": [(interrupt, nth, 0.0) for nth in points],
        "Ctrl-C at any time": [("kill()", 0, pick.uniform(0.05, 1) * seconds) for _ in points[::4]],
    }
    wrong = 0
    for name, strikes in trials.items():
        codes: Counter[int] = Counter()
        for strike in strikes:
            rig.restore()
            code, printed = rig.struck(*strike)
            codes[code] += 1
            if found := rig.faults_after(code, printed, right):
                wrong += 1
                print(f"WRONG after {strike}: {'; '.join(found)}\n{printed}", flush=True)
        print(f"{title} ({writes} writes), {name}: {len(strikes)} runs, exit codes {dict(codes)}", flush=True)
    return wrong


def stand_ins_are_whole_or_absent(rig: Rig, every: int) -> int:
    def built(room: int) -> dict[str, bool]:
        shutil.rmtree(folder := rig.disk / "stand-ins", ignore_errors=True)

        def work() -> int:
            faults.fill(str(rig.disk / "filler"), room) if rig.is_mounted else faults.limit_files(room)
            return len(stand_ins.build(folder))

        faults.in_a_child(work)
        (rig.disk / "filler").unlink(missing_ok=True)
        return {path.name: is_whole(path) for path in folder.glob("*")}

    def is_whole(library: Path) -> bool:
        """Sizes do not tell, since another compiler is tried when the first fails."""
        said = subprocess.run([tool("readelf"), "--all", library], capture_output=True, check=False)
        return not said.returncode and b"Error" not in said.stderr

    whole = built(32 << 20)
    size = sum(path.stat().st_size for path in (rig.disk / "stand-ins").iterdir())
    outcomes = [built(room) for room in range(4096, size + 65536, 8192 * every)]
    wrong = sum(each not in ({}, whole) for each in outcomes) + (not all(whole.values()))
    print(
        f"the stand-ins on a full disk: {len(outcomes)} tries, {outcomes.count(whole)} whole, {wrong} partial"
    )
    return wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="strike only at every Nth write")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    pick = random.Random(options.seed)
    with tempfile.TemporaryDirectory(prefix="drywarp-faults-") as scratch, contextlib.ExitStack() as stack:
        (disk := Path(scratch, "disk")).mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", "size=48m", "none", disk]
        if is_mounted := not subprocess.run(mount, capture_output=True, check=False).returncode:
            stack.callback(subprocess.run, ["umount", disk], check=True)
        print("the disk is", "a tmpfs" if is_mounted else "limited by RLIMIT_FSIZE")
        rig = Rig(Path(scratch), is_mounted)
        wrong = sweep(rig, "a first check", options.every, pick)
        (rig.root / "word.h").write_text('#define WORD "two"\n')
        wrong += sweep(rig, "a check after an edit", options.every, pick)
        wrong += stand_ins_are_whole_or_absent(rig, options.every)
    print(f"{wrong} wrong")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
