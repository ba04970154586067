"""How fast `drywarp explain` reads a huge log, and in how much memory, beside `grep` on the same file.

Each log ends in one compile error, and a run counts only if it names that line.
"""

import argparse
import base64
import gzip
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

ERROR = b"blas/gemm.hip:44:9: error: use of undeclared identifier 'tile_k'"
LEAST_SPEED = 100  # MB/s
MOST_MEMORY = 200  # MB
STAMP = "2026-03-01T10:15:42.1234567Z "


def build_output(count: int = 20_000) -> Iterable[str]:
    """Progress, commands and warnings, with "error" in many of them."""
    pick = random.Random(1)
    words = ["gemm", "error", "softmax", "fatal", "reduce", "failed", "tile", "assert", "handle", "f16"]
    for number in range(count):
        source = f"library/src/{'_'.join(pick.sample(words, 3))}_{pick.randrange(999)}.hip"
        yield f"[{number}/{count}] Building HIP object CMakeFiles/tiles.dir/{source}.o"
        yield f"/usr/bin/clang++ --offload-arch=gfx942 -O3 -Werror=return-type -o {source}.o -c {source}"
        if number % 4 == 0:
            yield f"\x1b[1m{source}:{number}:9: \x1b[0m\x1b[35mwarning: \x1b[0munused variable 'error'"
            yield f" {number:4} |   float error = 0;"
            yield "      |         \x1b[32m^~~~~\x1b[0m"


def passing_tests(count: int = 20_000, *, alarming_every: int) -> Iterable[str]:
    for number in range(count):
        yield f"[ RUN      ] Sizes/GemmErrors.MatchesReference/f16_{number}"
        if number % alarming_every == 0:
            yield f"error: stride {number} is smaller than the row length"
        yield f"[       OK ] Sizes/GemmErrors.MatchesReference/f16_{number} (3 ms)"


def joined(lines: Iterable[str], before: str = "", after: str = "\n") -> bytes:
    return "".join(before + line + after for line in lines).encode()


def plain_build() -> bytes:
    text = joined(build_output())
    for code in (b"1", b"0", b"35", b"32"):
        text = text.replace(b"\x1b[" + code + b"m", b"")
    return text


SHAPES: dict[str, Callable[[], bytes]] = {
    "build": plain_build,
    "build, with stamps, colours and CRLF": lambda: joined(build_output(), STAMP, "\r\n"),
    "build, gzipped": plain_build,
    "build, as one line": lambda: plain_build().replace(b"\n", b" "),
    "one letter, as one line": lambda: b"x" * 2**20,
    "random letters": lambda: base64.encodebytes(random.Random(1).randbytes(3 * 10**6)),
    "compile errors only": lambda: (ERROR + b"\n") * 10_000,
    "traced commands, each prints an error": lambda: (
        b"+ ./convert tile.bin\nerror: no header, guessing\n" * 10_000
    ),
    "passing tests, 1 in 20 prints an error": lambda: joined(passing_tests(alarming_every=20)),
    "passing tests, each prints an error": lambda: joined(passing_tests(alarming_every=1)),
    "the same under ctest --verbose": lambda: joined(passing_tests(alarming_every=1), "7: "),
}


def write_log(path: Path, piece: bytes, size: int, *, packed: bool) -> int:
    """Returns the size before packing."""
    repeats = -(-size // len(piece))
    body, ending = (gzip.compress(data) if packed else data for data in (piece, ERROR + b"\n"))
    with path.open("wb") as file:
        file.writelines([body] * repeats + [ending])
    return repeats * len(piece)


def measure(*command: str | Path) -> tuple[float, resource.struct_rusage, bytes]:
    """Seconds, what was used, and the output."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env={**os.environ, "LC_ALL": "C"}) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - start, usage, output


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    size = parser.parse_args().megabytes * 10**6
    missed = False
    print(f"{'log':40} {'MB/s':>6} {'peak MB':>8} {'time / grep':>12} {'MB/CPU s':>9}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "build.log")
        for shape, piece in SHAPES.items():
            packed = "gzipped" in shape
            written = write_log(path, piece(), size, packed=packed)
            seconds, usage, output = measure(sys.executable, "-m", "drywarp", "explain", "--json", path)
            (log,) = json.loads(output)["logs"]
            if not log["text"].endswith(ERROR.decode()):
                raise SystemExit(f"{shape}: wrong answer: {log['text']}")
            peer, _, _ = measure("zgrep" if packed else "grep", "-ciE", "error:|undefined reference", path)
            speed, memory = written / 1e6 / seconds, usage.ru_maxrss * 1024 / 1e6
            cpu_speed = written / 1e6 / (usage.ru_utime + usage.ru_stime)
            met = speed >= LEAST_SPEED and memory < MOST_MEMORY
            missed |= not met
            figures = f"{speed:6.0f} {memory:8.0f} {seconds / peer:12.1f} {cpu_speed:9.0f}"
            print(f"{shape:40} {figures}{'' if met else '  missed'}", flush=True)
    return missed


if __name__ == "__main__":
    sys.exit(main())
