import re
from pathlib import Path

import numpy as np
import pytest

import drywarp
from tests.support.compilers import compile_hip

SOURCE = Path(__file__).with_name("idioms.hip")
NAMES = re.findall(r"^IDIOM\((\w+)\)", SOURCE.read_text(), re.MULTILINE)


@pytest.fixture(scope="module", params=["-O0", "-O2"])
def module(request, tmp_path_factory):
    return drywarp.load(compile_hip(SOURCE, tmp_path_factory.mktemp("idioms"), request.param))


@pytest.mark.parametrize("name", NAMES)
def test_idiom(module, name):
    numbers = np.arange(4096, dtype=np.int32)
    arrays = (numbers, np.zeros_like(numbers), np.zeros_like(numbers))
    report = module[name].launch(*arrays, grid=4, block=256, max_instructions=2_000_000)
    if name.startswith("racy"):
        assert report.status == "failed"
        assert {each.kind for each in report.findings} <= {
            "shared-race",
            "global-race",
            "uninitialized-shared",
        }
    else:
        assert not report.findings
