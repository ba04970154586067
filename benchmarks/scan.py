"""The scan beside `llvm-objdump -d`, which only prints the same files. Then how its time and memory grow.

Every run is a new process that decodes every encoding anew. Only Numba's compiled code is kept.
"""

import json
import tempfile
import zipfile
from pathlib import Path

from benchmarks.measure import DRYWARP, best_of, measure, verdict
from benchmarks.packages import wheel
from drywarp.isa.effects import SCANNED_ARCHS
from tests.support.kernels import build, kernel

# A loop with loads in flight over its back edge, a branch and a matrix instruction.
UNIT = """
@top{n}:
global_load_dwordx4 v[8:11], v0, s[0:1] offset:{offset}
ds_read_b64 v[12:13], v1 offset:{offset}
s_cbranch_scc0 @skip{n}
v_add_u32 v2, {n}, v2
global_store_dword v0, v2, s[2:3]
@skip{n}:
s_waitcnt vmcnt(0) lgkmcnt(0)
v_mfma_f32_16x16x16_f16 v[16:19], v[8:9], v[12:13], v[16:19]
global_load_dword v{register}, v0, s[0:1]
s_cbranch_vccz @top{n}
"""
LONG_JUMP = """
s_getpc_b64 s[8:9]
s_add_u32 s8, s8, 12
s_addc_u32 s9, s9, 0
s_setpc_b64 s[8:9]
"""


def beside_objdump(files: list[Path], most: float) -> float:
    report = json.loads(measure(DRYWARP, "scan", "--json", *files, keep_output=True).output)
    ours = best_of(3, DRYWARP, "scan", "--json", *files)
    theirs = best_of(2, "llvm-objdump-22", "-d", *files)
    print(
        f"{len(files):,} files, {report['coverage']['instructions']:,} instructions: scan {ours:.1f} s, "
        f"objdump {theirs:.1f} s, ratio {ours / theirs:.2f}; at most {most}: {verdict(ours / theirs <= most)}"
    )
    return ours


def one_kernel(folder: Path, units: int) -> float:
    body = "".join(
        UNIT.format(n=n, offset=n % 1000 * 4, register=32 + n % 200) + LONG_JUMP * (n % 20 == 0)
        for n in range(units)
    )
    path = build(folder / f"{units}.hsaco", kernel("k", body))
    report = json.loads(measure(DRYWARP, "scan", "--json", path, keep_output=True).output)
    assert report["status"] == "passed", report
    seconds = best_of(3, DRYWARP, "scan", path)
    print(f"one kernel of {report['coverage']['instructions']:,} instructions: {seconds:.1f} s")
    return seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(wheel("amd-aiter")) as archive:
        folder = Path(scratch)
        files = [
            Path(archive.extract(name, folder)) for name in sorted(archive.namelist()) if name.endswith(".co")
        ]
        tenth, whole = beside_objdump(files[::10], 1.0), beside_objdump(files, 0.5)
        print(f"ten times the files take {whole / tenth:.1f} times as long: {verdict(whole <= 10 * tenth)}")

        start_up, small, large = (one_kernel(folder, units) for units in (1, 50_000, 500_000))
        growth = (large - start_up) / (small - start_up)
        print(f"ten times the kernel takes {large / small:.1f} times as long: {verdict(large <= 10 * small)}")
        print(f"less start-up, {growth:.1f} times")

    run = measure(
        DRYWARP, "scan", "--arch", ",".join(SCANNED_ARCHS), wheel("jax-rocm7-pjrt"), watch_memory=True
    )
    print(
        f"jax-rocm7-pjrt: {run.seconds:.1f} s, {run.peak_mb:.0f} MB; within 1 GB: {verdict(run.peak_mb <= 1000)}"
    )


if __name__ == "__main__":
    main()
