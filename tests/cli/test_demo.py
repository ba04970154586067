import os
import shutil
import sysconfig
from pathlib import Path

from tests.support.kernels import run

ROOT = Path(__file__).parent.parent.parent


def test_the_demo_passes_then_shows_the_findings_that_the_readme_quotes(tmp_path):
    copy = shutil.copytree(
        ROOT / "examples/tilekit", tmp_path / "tile kit", ignore=shutil.ignore_patterns(".drywarp", "build")
    )
    env = {**os.environ, "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])}
    passing, failing = run(copy / "demo.sh", env=env).split("# The same")
    assert "passed: 2 jobs passed; no findings. Audited 8 kernels; scanned 8 kernels" in passing
    assert "ran 6 kernels in 6 launches" in passing
    quoted = (ROOT / "README.md").read_text().split("```text\n")[1].split("```")[0].splitlines()
    assert len(quoted) > 5
    assert [line for line in quoted if line not in failing.splitlines()] == []
