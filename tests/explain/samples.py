"""The stored logs, and the frames that CI systems put around a command's output."""

import json
from pathlib import Path

LOGS = Path(__file__).parent.parent / "cases" / "logs"
LABELS = {
    f"{labels.parent.name}/{name}": label
    for labels in sorted(LOGS.glob("*/expected.json"))
    for name, label in json.loads(labels.read_text()).items()
}
COMPILE_ERROR = "gemm.hip:44:9: error: use of undeclared identifier 'tile_k'"

_SURVIVED = "curl: (6) Could not resolve host: example.org\nprobe.c:1:10: fatal error: numa.h: not there\n"
_FALLOUT = "tar: build: Cannot write: No space left on device\nFileNotFoundError: report.xml\n"


def github_step(script, output="", *, error=None):
    header = f"##[group]Run {script.splitlines()[0]}\n{script}\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n"
    return header + output + (f"##[error]{error}\n" if error else "")


EXITED = "Process completed with exit code 1."
GITHUB_END = "Post job cleanup.\nCleaning up orphan processes\n"

# What comes before and after the output, and before each line. Earlier and later steps hold decoys.
FRAMES = {
    "github": (
        github_step("./set-up", _SURVIVED) + github_step('./ci || echo "a.c:1:1: error: see above"'),
        f"##[error]{EXITED}\n" + github_step("./upload", _FALLOUT, error=EXITED) + GITHUB_END,
        "2026-03-01T10:15:42.1234567Z ",
    ),
    "gh": (
        github_step("./set-up", _SURVIVED) + github_step("^[[36;1m./ci^[[0m"),
        f"##[error]{EXITED}\n",
        "build (gfx942)\tRun ./ci\t2026-03-01T10:15:42.1234567Z ",
    ),
    "travis": (
        f"travis_time:start:01\r\x1b[0K$ ./set-up\n{_SURVIVED}travis_time:start:02\r\x1b[0K$ ./ci\n",
        'travis_time:end:02:start=1,finish=2\r\x1b[0K\n\x1b[31;1mThe command "./ci" exited with 1.\x1b[0m\n'
        f"travis_time:start:03\r\x1b[0K$ ./upload\n{_FALLOUT}Done. Your build exited with 1.\n",
        "",
    ),
    "gitlab": (
        f'{_SURVIVED}Executing "step_script" stage of the job script\n\x1b[32;1m$ ./ci\x1b[0;m\n',
        f"section_end:1:step_script\r\x1b[0KRunning after_script\n{_FALLOUT}ERROR: Job failed: exit code 1\n",
        "",
    ),
    "azure": (
        f"##[section]Starting: Set up\n{_SURVIVED}##[section]Starting: Build\n",
        f"##[error]Bash exited with code '1'.\n##[section]Starting: Upload\n{_FALLOUT}",
        "2026-03-01T10:15:42.1234567Z ",
    ),
    "jenkins": (
        "[Pipeline] sh\n",
        f"[Pipeline] {{ (Declarative: Post Actions)\n{_FALLOUT}ERROR: script returned exit code 1\n",
        "[2026-03-01T10:15:42.123Z] ",
    ),
}


def framed(output, system):
    """The log of a job whose second step printed `output` and failed, and the number of lines above that."""
    before, after, stamp = FRAMES[system]
    lines = f"{before}{output.removesuffix(chr(10))}\n{after}".split("\n")[:-1]
    return "".join(f"{stamp}{line}\n" for line in lines), before.count("\n")
