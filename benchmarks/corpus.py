"""Scans third-party packages straight from their wheels.

It fails on anything unchecked in the three architectures, and on any finding in compiler-made code other than
those that docs/evidence.md shows to be real.
"""

import json
import sys
from collections import Counter

from benchmarks.measure import DRYWARP, measure
from benchmarks.packages import VERSIONS, wheel
from drywarp.isa.effects import SCANNED_ARCHS

HAND_WRITTEN = ".co"
# By rule, part of the kernel's name, architecture and offset.
REAL = {
    ("S11", "TridiagonalSolvePerturbedKernelISt7complexId", arch, offset)
    for arch in ("gfx942", "gfx950")
    for offset in (4120, 4772)
}


def problems(package: str) -> list[str]:
    command = (DRYWARP, "scan", "--json", "--arch", ",".join(SCANNED_ARCHS), wheel(package))
    report = json.loads(measure(*command, keep_output=True).output)
    coverage, findings = report["coverage"], report["findings"]
    print(
        f"{package}: {coverage['kernels']:,} kernels, {coverage['empty_kernels']:,} empty ones, "
        f"{coverage['instructions']:,} instructions, {len(coverage['unchecked'])} unchecked, {len(findings):,} findings"
    )
    places = Counter((finding["rule"], finding["severity"]) for finding in findings)
    for (rule, severity), count in sorted(places.items()):
        files = {
            each["artifact"] for each in findings if (each["rule"], each["severity"]) == (rule, severity)
        }
        print(f"  {rule:4} {severity:8} {count:7,} in {len(files):,} files")

    def is_known(finding: dict) -> bool:
        place = (finding["rule"], finding["arch"], finding["sites"][1]["offset"])
        return any(name in finding["kernel"] and (rule, *rest) == place for rule, name, *rest in REAL)

    compiled = [finding for finding in findings if not finding["artifact"].endswith(HAND_WRITTEN)]
    return coverage["unchecked"] + [json.dumps(finding) for finding in compiled if not is_known(finding)]


if __name__ == "__main__":
    sys.exit("\n".join(problem for package in VERSIONS for problem in problems(package)) or 0)
