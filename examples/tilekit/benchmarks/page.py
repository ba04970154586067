"""Writes docs/speed.md from speed.md.in and results.json. With --check, fails if the page is stale."""

import argparse
import json
import math
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from string import Template
from typing import Any

HERE = Path(__file__).parent
RESULTS = HERE / "results.json"
PAGE = HERE.parent / "docs/speed.md"

Record = dict[str, Any]

# The least speed that tilekit aims for, as a share of the fastest peer's.
TARGETS = {
    ("square", "float32"): 0.9,
    ("square", "bfloat16"): 0.8,
    ("square", "int8"): 0.8,
    ("tiny", "float32"): 1,
}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def best_way(row: Record, library: str) -> Record | None:
    """A way whose result was wrong does not count."""
    ways = [way for way in row["ways"] if way["library"] == library and not way["wrong"]]
    return min(ways, key=lambda way: way["seconds"], default=None)


def ratio(row: Record) -> float | None:
    right = [way for way in row["ways"] if not way["wrong"]]
    (ours,) = (way["seconds"] for way in right if way["library"] == "tilekit")
    peers = [way["seconds"] for way in right if way["library"] != "tilekit"]
    return min(peers) / ours if peers else None


def percent(share: float | None) -> str:
    return "-" if share is None else f"{int(share * 100)}%"


def rate(row: Record, way: Record) -> str:
    return f"{2e-9 * math.prod(row['case'][size] for size in 'mnk') / way['seconds']:.0f}"


def cell(row: Record, library: str) -> str:
    way = best_way(row, library)
    if way is None:
        return "wrong" if any(way["library"] == library for way in row["ways"]) else "-"
    if row["suite"] == "square":
        return rate(row, way)
    return f"{way['seconds'] * 1e9:.0f}" if row["suite"] == "tiny" else f"{way['seconds'] * 1e3:.2f}"


def comparison(results: Record, suite: str, labels: dict[str, str], peers: Sequence[str]) -> str:
    """A line for each case, with the thread counts side by side. `labels` maps headings to format strings."""
    by_case: dict[str, list[Record]] = {}
    for row in results["rows"]:
        if row["suite"] == suite:
            by_case.setdefault(json.dumps(row["case"]), []).append(row)
    header, lines = list(labels), []
    for row in next(iter(by_case.values())):
        header += [f"tilekit, {row['threads']} thread{'s' * (row['threads'] > 1)}", *peers, "Ratio"]
    for rows in by_case.values():
        case = rows[0]["case"] | {"mask": "causal" if rows[0]["case"].get("causal") else "none"}
        line = [label.format(**case) for label in labels.values()]
        for row in rows:
            line += [*(cell(row, library) for library in ("tilekit", *peers)), percent(ratio(row))]
        lines.append(line)
    return table(header, lines)


def targets(results: Record) -> str:
    lines = []
    for (suite, dtype), target in TARGETS.items():
        rows = [row for row in results["rows"] if (row["suite"], row["case"]["dtype"]) == (suite, dtype)]
        ratios = [ratio(row) for row in rows]
        measured = [share for share in ratios if share is not None]
        verdict = (
            "no peer runs it on this CPU" if not measured else "met" if min(measured) >= target else "missed"
        )
        lines.append([f"{dtype}, {rows[0]['case']['m']}³", percent(target), *map(percent, ratios), verdict])
    return table(["Matmul", "Target", "1 thread", "2 threads", "Verdict"], lines)


def int8_ways(results: Record) -> str:
    rows = [row for row in results["rows"] if (row["suite"], row["case"]["dtype"]) == ("square", "int8")]
    lines = []
    for probe in results["full_range_int8"]:
        name = (probe["library"], probe["way"])
        rates = [
            rate(row, way) for row in rows for way in row["ways"] if (way["library"], way["way"]) == name
        ]
        lines.append([" ".join(name).strip(), *rates, f"{probe['wrong']:.0%}"])
    return table(["int8", "1 thread", "2 threads", "Wrong elements with weights of 8 bits"], lines)


def setup(results: Record) -> str:
    machine = results["machine"]
    host = f", under {machine['hypervisor']}" if machine["hypervisor"] else ""
    lines = [
        ("CPU", "{cpu} (family {family}, model {model}), {cpus} CPUs".format(**machine) + host),
        ("Vector instructions", ", ".join(machine["flags"])),
        ("Caches", "; ".join(f"{level} {size}" for level, size in machine["caches"].items())),
        ("Python", machine["python"]),
    ]
    for library, about in results["libraries"].items():
        lines.append((library, ", ".join(f"{key} {value}" for key, value in about.items())))
    return table(["Measured on", ""], lines)


def render(results: Record) -> str:
    used = results["libraries"]["tilekit"]["kernel"]
    openblas = [
        (
            trial["variables"].get("OPENBLAS_CORETYPE", "not set"),
            trial["kernel"],
            f"{trial['seconds'] * 1e3:.1f}",
        )
        for trial in results["openblas"]
    ]
    attention = {
        "Type": "{dtype}",
        "Batch": "{batch}",
        "Heads (of K and V)": "{heads} ({kv_heads})",
        "Queries, keys, head size": "{queries}, {keys}, {head_size}",
        "Mask": "{mask}",
    }
    return Template((HERE / "speed.md.in").read_text()).substitute(
        targets=targets(results),
        setup=setup(results),
        unmeasured=f"Only the `{used}` path was timed."
        + ("" if used.startswith("avx512") else " The speed of the AVX-512 paths is **not measured**."),
        square=comparison(results, "square", {"Type": "{dtype}"}, ["NumPy", "oneDNN"]),
        int8=int8_ways(results),
        tiny=comparison(results, "tiny", {"Type": "{dtype}"}, ["NumPy"]),
        decoding=comparison(
            results, "decoding", {"Weights": "{dtype}, {layout}", "M": "{m}"}, ["NumPy", "oneDNN"]
        ),
        attention=comparison(results, "attention", attention, ["PyTorch"]),
        openblas=table(["`OPENBLAS_CORETYPE`", "Kernel that ran", "Milliseconds"], openblas),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    text = render(json.loads(RESULTS.read_text()))
    if not parser.parse_args().check:
        PAGE.write_text(text)
    elif PAGE.read_text() != text:
        sys.exit(f"{PAGE} is stale; run {sys.argv[0]}")


if __name__ == "__main__":
    main()
