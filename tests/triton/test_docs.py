"""Runs the examples of docs/triton.md."""

import re
import sys
from pathlib import Path

from tests.support.kernels import run

PAGE = (Path(__file__).parent.parent.parent / "docs/triton.md").read_text()


def test_the_examples_print_what_is_shown_and_pass(tmp_path):
    script, output, test = re.findall(r"^```\w+\n(.*?)^```", PAGE, re.M | re.S)
    (tmp_path / "test_double.py").write_text(script + test)
    printed = run(sys.executable, "-m", "pytest", "-s", "-p", "no:hypothesispytest", cwd=tmp_path)
    assert output in printed
    assert " 1 passed" in printed
