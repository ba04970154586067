"""Ctrl-C where Python would lose it, and caches of compiled code on a full disk."""

import importlib.util
import os
import signal
import time

import pytest

from drywarp.emulator.native.cache import cached
from drywarp.system.interrupts import interruptible
from tests.support import faults


def in_a_finaliser():
    class Slow:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    Slow()
    time.sleep(600)


def in_an_import():
    try:
        signal.raise_signal(signal.SIGTERM)
    except KeyboardInterrupt:
        raise ImportError from None


def twice():
    try:
        signal.raise_signal(signal.SIGINT)
    finally:
        signal.raise_signal(signal.SIGINT)
        os.write(1, b"cleaned up")


@pytest.mark.parametrize(
    ("work", "printed"), [(in_a_finaliser, ""), (in_an_import, ""), (twice, "cleaned up")]
)
def test_ctrl_c_always_ends_as_ctrl_c(work, printed, capfd):
    def command():
        with pytest.raises(KeyboardInterrupt), interruptible():
            work()
        return 0

    assert faults.in_a_child(command) == 0
    assert capfd.readouterr() == (printed, "")


def on_a_full_disk(work):
    def limited():
        faults.limit_files(2000)
        return int(not work())

    return faults.in_a_child(limited) == 0


def test_the_emulator_s_cache_costs_only_time(tmp_path, monkeypatch):
    monkeypatch.setenv("DRYWARP_CACHE", str(tmp_path))
    code = os.urandom(5000)
    assert on_a_full_disk(lambda: cached("cpu", "key", lambda: code) == code)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    cached("cpu", "key", lambda: code)
    [stored] = tmp_path.glob("*/cpu/*")
    os.truncate(stored, 2000)
    assert cached("cpu", "key", lambda: b"made again") == b"made again"


def test_numba_s_cache_costs_only_time_and_never_serves_old_code(tmp_path):
    def answer(number=None):
        if number:
            source = f"from drywarp.system.native import compiled\n@compiled\ndef f():\n    return {number}\n"
            (tmp_path / "sample.py").write_text(source)
        spec = importlib.util.spec_from_file_location("sample", tmp_path / "sample.py")
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module.f()

    assert answer(1) == 1
    assert on_a_full_disk(lambda: answer(22) == 22)  # the index fits, and the code does not
    assert answer() == 22
    [index] = tmp_path.rglob("*.nbi")
    os.truncate(index, 100)
    assert answer() == 22
