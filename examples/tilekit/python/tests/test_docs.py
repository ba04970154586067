"""Runs each example of docs/python.md."""

import doctest
import importlib.util
import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "python.md"
EXAMPLES = re.findall(r"```pycon\n(.*?)```", PAGE.read_text(), re.DOTALL)
NEEDS = {"import torch": "torch", "import gpu": "tilekit._gpu"}


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_example(example):
    for words, module in NEEDS.items():
        if words in example and not importlib.util.find_spec(module):
            pytest.skip(f"{module} is not installed")
    failed, attempted = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(example, {}, PAGE.name, None, 0)
    )
    assert attempted > failed == 0
