"""Times tilekit's CPU operators beside NumPy, oneDNN and PyTorch. Writes results.json and docs/speed.md."""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import page
from cases import FULL_RANGE_INT8, SQUARE, SUITES, Case
from worker import Worker

HERE = Path(__file__).parent
THREADS = (1, 2)

# OpenBLAS goes by the CPU's model, and may fall back to a slow kernel on one that it does not know.
OPENBLAS_KERNELS = {"Haswell": "avx2", "Zen": "avx2", "SkylakeX": "avx512vl", "Cooperlake": "avx512_bf16"}


def lscpu() -> dict[str, str]:
    listing = subprocess.check_output(["lscpu"], text=True, env=os.environ | {"LC_ALL": "C"})
    return {
        key.strip(): value.strip() for key, _, value in (line.partition(":") for line in listing.splitlines())
    }


def describe_machine() -> dict[str, Any]:
    cpu = lscpu()
    vector_flags = [flag for flag in cpu["Flags"].split() if flag.startswith(("avx", "amx", "fma"))]
    return {
        "cpu": cpu["Model name"],
        "family": cpu.get("CPU family"),
        "model": cpu.get("Model"),
        "cpus": len(os.sched_getaffinity(0)),
        "hypervisor": cpu.get("Hypervisor vendor"),
        "caches": {level: cpu.get(f"{level} cache") for level in ("L1d", "L2", "L3")},
        "flags": vector_flags,
        "python": platform.python_version(),
    }


def build_onednn_peer(prefix: Path, directory: str) -> dict[str, str]:
    """Returns the variables with which a worker finds it."""
    if not (prefix / "include/dnnl.hpp").exists():
        sys.exit(f"error: {prefix} has no include/dnnl.hpp; give --onednn the prefix of oneDNN 3")
    library = f"{directory}/onednn_peer.so"
    flags = ["-std=c++20", "-O1", "-shared", "-fPIC", f"-I{prefix}/include", "-o", library]
    libraries = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-ldnnl"]
    subprocess.run([os.environ.get("CXX", "c++"), *flags, HERE / "onednn_peer.cpp", *libraries], check=True)
    # conda-forge's oneDNN needs the libstdc++ beside it, and NumPy would load the system's first.
    return {"ONEDNN_PEER": library, "LD_LIBRARY_PATH": f"{prefix}/lib"}


def race(workers: Sequence[Worker], case: Case, rounds: int) -> list[dict[str, Any]]:
    """Every way takes a turn in each round, so that a change in the machine's pace meets them all."""
    ways = [(worker, way, wrong) for worker in workers for way, wrong in worker.ask("prepare", case).items()]
    if any(wrong for worker, _, wrong in ways if worker.library == "tilekit"):
        sys.exit(f"error: tilekit's result is wrong for {case}")
    turns = [[worker.time(way, round_) for worker, way, _ in ways] for round_ in range(rounds)]
    fastest = [float(f"{min(times):.4g}") for times in zip(*turns, strict=True)]
    return [
        {"library": worker.library, "way": way, "seconds": seconds, "wrong": round(wrong, 4)}
        for (worker, way, wrong), seconds in zip(ways, fastest, strict=True)
    ]


def try_openblas_kernels(flags: Sequence[str]) -> list[dict[str, Any]]:
    """The first is the one that OpenBLAS picks by itself."""
    settings = [{}] + [
        {"OPENBLAS_CORETYPE": name} for name, flag in OPENBLAS_KERNELS.items() if flag in flags
    ]
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker("NumPy", 1, **variables)) for variables in settings]
        return [
            {"variables": variables, "kernel": worker.ask("about")["kernel"], "seconds": entry["seconds"]}
            for variables, worker, entry in zip(settings, workers, race(workers, SQUARE[0], 5), strict=True)
        ]


def measure(onednn_variables: dict[str, str]) -> dict[str, Any]:
    machine = describe_machine()
    openblas = try_openblas_kernels(machine["flags"])
    fastest = min(openblas, key=lambda trial: trial["seconds"])
    libraries = {
        "tilekit": {},
        "NumPy": fastest["variables"],
        "oneDNN": onednn_variables,
        "PyTorch": {},
    }
    results: dict[str, Any] = {"machine": machine, "openblas": openblas, "rows": []}
    for threads in THREADS:
        with ExitStack() as stack:
            workers = [stack.enter_context(Worker(name, threads, **env)) for name, env in libraries.items()]
            results["libraries"] = {worker.library: worker.ask("about") for worker in workers}
            results["full_range_int8"] = race(workers, FULL_RANGE_INT8, 1)
            for suite, (cases, rounds) in SUITES.items():
                print(f"{suite} on {threads} of {machine['cpus']} CPUs", file=sys.stderr)
                for case in cases:
                    row = {"suite": suite, "case": asdict(case), "threads": threads, "rounds": rounds}
                    results["rows"].append(row | {"ways": race(workers, case, rounds)})
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--onednn", type=Path, required=True, metavar="PREFIX", help="where oneDNN 3 is installed"
    )
    prefix = parser.parse_args().onednn.resolve()
    with tempfile.TemporaryDirectory() as directory:
        results = measure(build_onednn_peer(prefix, directory))
    rows = ",\n".join(
        f"    {json.dumps(row)}" for row in results["rows"]
    )  # one to a line, for readable diffs
    page.RESULTS.write_text(
        json.dumps(results | {"rows": None}, indent=2).replace('"rows": null', f'"rows": [\n{rows}\n  ]')
        + "\n"
    )
    page.PAGE.write_text(page.render(results))
    print(page.targets(results))


if __name__ == "__main__":
    main()
