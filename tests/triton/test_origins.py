"""A finding names the file that was run, whatever Triton has cached from another."""

import importlib.util

import numpy as np
import pytest

from drywarp.triton import emulate

HELPER = """
import triton
import triton.language as tl

@triton.jit
def fetch(x):
    return tl.load(x + tl.arange(0, 64))
"""
KERNEL = """
import triton
import triton.language as tl

@triton.jit
def copy(x, out):
    tl.store(out + tl.arange(0, 64), helper.fetch(x))
"""


def module(path, text, **names):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    loaded = importlib.util.module_from_spec(spec)
    vars(loaded).update(names)
    spec.loader.exec_module(loaded)
    return loaded


@pytest.mark.parametrize("moved", ["kernel.py", "helper.py"])
def test_a_copy_of_a_file_gets_its_own_findings(tmp_path, monkeypatch, moved):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    for checkout in ("first", "second"):
        kernel, helper = (
            tmp_path / (checkout if name == moved else "fixed") / name for name in ("kernel.py", "helper.py")
        )
        copy = module(kernel, KERNEL, helper=module(helper, HELPER)).copy
        with emulate(strict=False) as session:
            copy[(1,)](np.ones(8, np.float32), np.ones(8, np.float32))
        assert {each.sites[0].file for each in session.findings} == {str(kernel), str(helper)}
