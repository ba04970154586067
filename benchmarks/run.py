"""What `drywarp run` adds to a launch, beside the Python API, and its memory as launches go on."""

import statistics
import subprocess
import time
from pathlib import Path

import numpy as np

import drywarp
from benchmarks.measure import DRYWARP, resident, verdict
from benchmarks.packages import FOLDER
from tests.support.gpu_programs import SOURCES, Programs, hip_command

SOURCE = Path(__file__).parent / "programs" / "launches.cu"
LAUNCHES, ROUNDS = 1000, 7


def through_run(program: Path, mode: str, count: int) -> tuple[float, int]:
    """The median seconds, and the bytes that all processes hold after the last launch."""
    command = [DRYWARP, "run", "--", program, mode, str(count)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        seconds, memory = float(process.stdout.readline()), resident(process.pid)
        said, _ = process.communicate()
    if process.returncode or f"{count:,} launches" not in said:
        raise SystemExit(said)
    return seconds, memory


def through_api(kernel: drywarp.Kernel) -> float:
    x, seconds = np.zeros(256, np.int32), []
    for number in range(LAUNCHES):
        start = time.perf_counter()
        kernel.launch(x, number, grid=1, block=64)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def main() -> None:
    (FOLDER / "run").mkdir(parents=True, exist_ok=True)
    programs = Programs(FOLDER / "run")
    builds = {"HIP": [*hip_command(), "-lamdhip64"], "CUDA": programs.cuda_command()}
    for api, command in builds.items():
        program = programs.build(f"launches-{api}", command, f"-I{SOURCES}", SOURCE)
        kernel = drywarp.load(program)["fill"]
        rounds = [(through_api(kernel), through_run(program, "time", LAUNCHES)[0]) for _ in range(ROUNDS)]
        direct, served = (1e6 * min(each) for each in zip(*rounds, strict=True))
        print(
            f"{api}: a launch takes {direct:.0f} µs through the API and {served:.0f} µs through run;"
            f" under 200 µs more: {verdict(served - direct < 200)}"
        )
        for mode in ("time", "queue"):
            few, many = (through_run(program, mode, count)[1] / 1e6 for count in (1_000, 10_000))
            print(
                f"{api}, {'waiting for each' if mode == 'time' else 'never waiting'}: {few:.1f} MB after 1,000"
                f" launches and {many:.1f} MB after 10,000; within 5%: {verdict(many < 1.05 * few)}"
            )


if __name__ == "__main__":
    main()
