"""The scan's compiled code is kept on disk, and must not outlive what it was compiled from."""

import importlib
import sys

import pytest

from drywarp.system.fingerprint import fingerprint

FACTS = """
from enum import IntEnum
import numpy as np
from drywarp.system.native import inlined

NEAR = 64
LIMITS = (63, 15)
TABLE = np.array([100, 200])

class Order(IntEnum):
    LATE = 1000

@inlined
def doubled(value):
    return 2 * value + NEAR
"""
RULE = """
from drywarp.system.native import compiled
from facts import LIMITS, TABLE, Order, doubled

@compiled
def total(value):
    return doubled(value) + LIMITS[0] + TABLE[1] + Order.LATE
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports the rule afresh, over these facts."""
    (tmp_path / "rule.py").write_text(RULE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def with_facts(facts):
        (tmp_path / "facts.py").write_text(facts)
        forget()
        return importlib.import_module("rule").total

    yield with_facts
    forget()


def forget():
    for name in ("rule", "facts"):
        sys.modules.pop(name, None)


def test_a_constant_in_another_file_is_noticed_and_nothing_else_recompiles(load):
    assert load(FACTS)(1) == 1329
    again = load(f"# A remark.\n{FACTS}")
    assert (again(1), again.stats.cache_hits.total()) == (1329, 1)
    assert load(FACTS.replace("64", "65"))(1) == 1330


@pytest.mark.parametrize(
    ("old", "new"), [("63", "62"), ("200", "201"), ("1000", "999"), ("2 * value", "2 + value")]
)
def test_so_is_a_table_a_member_of_an_enum_and_a_callee(load, old, new):
    assert fingerprint(load(FACTS).py_func) != fingerprint(load(FACTS.replace(old, new)).py_func)
