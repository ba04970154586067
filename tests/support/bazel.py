"""Real Bazel, with less time for its JVM to start."""

import os
import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

from drywarp.toolchain.java import java_for_bazel
from tests.support.tools import tool

_JVM = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UseParallelGC")
BAZELRC = "".join(f"startup --host_jvm_args={flag}\n" for flag in _JVM) + "common --noenable_bzlmod\n"


@contextmanager
def served(workspace, folder):
    """Gives a PATH whose `bazel` asks one server, where each command in batch mode would start a JVM."""
    bazel, shim = tool("bazel"), folder / "bazel"
    java = java_for_bazel({"PATH": str(Path(bazel).parent)}, workspace)
    command = [
        "env",
        *(f"{name}={value}" for name, value in java.items()),
        bazel,
        f"--output_base={folder}/base",
    ]
    folder.mkdir()
    shim.write_text(
        "#!/bin/bash\nwhile [[ $1 == --batch || $1 == --output_base=* ]]; do shift; done\n"
        f'exec {shlex.join(command)} --max_idle_secs=300 "$@"\n'
    )
    shim.chmod(0o755)
    subprocess.run([shim, "info", "server_pid"], cwd=workspace, check=True)
    try:
        yield f"{folder}{os.pathsep}{os.environ['PATH']}"
    finally:
        subprocess.run([shim, "shutdown"], cwd=workspace, check=False)
