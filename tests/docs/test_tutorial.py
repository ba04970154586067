"""Follows docs/tutorial.md, with no CUDA toolkit but the one from pip."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

from tests.support.pages import GIT, blocks, commands
from tests.support.tools import tool

PAGE = Path(__file__).parents[2] / "docs/tutorial.md"


def without_times(text):
    return re.sub(r" +[~<]?[\d.]+ (min +|machine-minutes?|on the critical)", " TIME ", text)


def test_the_tutorial_prints_what_it_shows(tmp_path):
    folders = [
        sysconfig.get_path("scripts"),
        *(Path(tool(name)).parent for name in ("cmake", "ninja", "git")),
    ]
    env = {**os.environ, **GIT, "PATH": os.pathsep.join(map(str, [*folders, os.defpath]))}
    env["CCACHE_DIR"] = str(tmp_path / "ccache")
    (project := tmp_path / "sum").mkdir()
    codes = []
    for name, language, text in blocks(PAGE.read_text()):
        if name:
            (project / name).write_text(text)
        for command, shown in commands(text) if language == "console" else ():
            done = subprocess.run(
                ["bash", "-c", command], cwd=project, env=env, capture_output=True, text=True, check=False
            )
            assert without_times(done.stdout) == without_times(shown), done.stderr
            codes += [done.returncode] * command.startswith("drywarp")
    assert codes == [0, 1, 0, 0, 0]
    assert "shared-race" in (project / "report.html").read_text()
