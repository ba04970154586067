import errno
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from drywarp.emulator.amdgpu.ops import CORE
from drywarp.emulator.native import cache, library
from tests.support.emulate import assembled

LAUNCH = """
import sys, numpy as np, drywarp
out = np.zeros(64, np.uint32)
assert not drywarp.load(sys.argv[1])["k"].launch(None, out, grid=1, block=64).findings
print(out[5], "numba" in sys.modules)
"""


@pytest.fixture
def launch(tmp_path, monkeypatch):
    """Starts a process whose cache holds the core, which is slow to make, and no handler."""
    assembled(tmp_path, {"k": "v_mul_lo_u32 v2, v0, v0 | global_store_dword v1, v2, s[6:7]"})
    core = library.object_code(CORE)
    monkeypatch.setenv("DRYWARP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(library, "_compile", lambda _: core)
    library.object_code(CORE)
    command = [sys.executable, "-c", LAUNCH, tmp_path / "kernels.hsaco"]
    return lambda: subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def handler_files():
    return {path: path.read_bytes() for path in cache.cache_folder().glob("*/*/*")}


def test_processes_fill_the_cache_together_and_rebuild_what_is_damaged(launch):
    assert [process.communicate()[0] for process in [launch(), launch()]] == ["25 False\n"] * 2
    whole = handler_files()
    first, second, third, fourth = list(whole)[:4]
    first.write_bytes(b"")
    second.write_bytes(whole[second][:-100])
    third.write_bytes(whole[third][:200] + bytes([whole[third][200] ^ 1]) + whole[third][201:])
    fourth.write_bytes(whole[first])
    assert launch().communicate()[0] == "25 False\n"
    assert handler_files() == whole


def test_cache_that_cannot_be_written_gives_way_to_a_spare_one(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DRYWARP_CACHE", str(tmp_path / "file"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert cache.cached("folder", "key", lambda: b"code", is_slow=True) == b"code"
    assert cache.cached("folder", "key", pytest.fail) == b"code"


def test_full_disk_only_costs_time(tmp_path, monkeypatch):
    def write_some(path, content):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setenv("DRYWARP_CACHE", str(tmp_path))
    monkeypatch.setattr(Path, "write_bytes", write_some)
    assert cache.cached("folder", "key", lambda: b"code", is_slow=True) == b"code"
    assert [path.suffix for path in cache.cache_folder().glob("*/*")] == [".lock"]


def test_key_follows_imports_to_any_depth(tmp_path):
    shutil.copytree(
        Path(cache.__file__).parents[2], tmp_path / "drywarp", ignore=shutil.ignore_patterns("*.pyc")
    )
    script = f"from drywarp.emulator.native.cache import source_digest; print(source_digest({CORE!r}))"

    def digest_after_changing(name):
        with (tmp_path / "drywarp" / name).open("a") as file:
            file.write("\n")
        return subprocess.run(
            [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True
        ).stdout

    assert digest_after_changing("cli/main.py") == digest_after_changing("cli/main.py")
    assert digest_after_changing("isa/registers.py") != digest_after_changing(
        "emulator/engine/thread_order.py"
    )
    assert digest_after_changing("cli/main.py") != digest_after_changing("isa/registers.py")
