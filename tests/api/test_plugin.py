"""The pytest plugin, found through its entry point by a pytest of its own."""

import json
import subprocess
import sys
from xml.etree import ElementTree

TESTS = """
import contextlib
import numpy as np
import pytest
import drywarp

def reverse(module, careful):
    return module["reverse"].launch(np.arange(128, dtype="i4"), np.zeros(128, "i4"), careful, grid=1, block=128)

@pytest.fixture
def module(drywarp_emulator):
    return drywarp_emulator.load(LIBRARY)

def test_clean(module):
    reverse(module, True)

def test_racy(module):
    reverse(module, False)

def test_racy_and_loaded_directly(drywarp_emulator):
    reverse(drywarp.load(LIBRARY), False)

def test_racy_with_no_fixture():
    reverse(drywarp.load(LIBRARY), False)

def test_incomplete_and_hushed(module):
    with contextlib.suppress(drywarp.Incomplete):
        module["for_ever"].launch(bytearray(4), grid=1, block=1, max_instructions=100)

def test_no_launch(module):
    pass

def test_skipped(module):
    pytest.skip("why not")

def test_expected(module, drywarp_emulator):
    with drywarp_emulator.expect("shared-race") as found:
        reverse(module, False)
    assert found[0].kernel == "reverse"

def test_expected_in_vain(module, drywarp_emulator):
    with drywarp_emulator.expect("shared-race"):
        reverse(module, True)

def test_accepted(module):
    module["race_on_global"].launch(grid=2, block=1)
"""
VERDICTS = {
    "test_clean": "",
    "test_racy": "failure: error[shared-race]",
    "test_racy_and_loaded_directly": "failure: error[shared-race]",
    "test_racy_with_no_fixture": "",
    "test_incomplete_and_hushed": "failure: unchecked",
    "test_no_launch": "failure: launched no kernel",
    "test_skipped": "skipped: why not",
    "test_expected": "",
    "test_expected_in_vain": "failure: no launch in the block reported shared-race",
    "test_accepted": "",
}


def pytest_in(folder, source, *options):
    (folder / "test_it.py").write_text(source)
    (folder / "pytest.ini").touch()
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_the_fixture_fails_a_test_on_whatever_a_launch_leaves_open(tmp_path, library, module):
    accepted = module["race_on_global"].launch(grid=2, block=1).findings[0].id
    (tmp_path / "drywarp.baseline.json").write_text(
        json.dumps({"version": 1, "findings": [{"id": accepted}]})
    )
    pytest_in(tmp_path, f"LIBRARY = {str(library['.hsaco'])!r}\n{TESTS}", "--junit-xml=out.xml")
    cases = list(ElementTree.parse(tmp_path / "out.xml").iter("testcase"))
    assert [case.get("name") for case in cases] == list(VERDICTS)
    for case, verdict in zip(cases, VERDICTS.values(), strict=True):
        tag, _, words = verdict.partition(": ")
        assert [child.tag for child in case] == [tag] * bool(tag), case.get("name")
        assert all(words in child.text for child in case)


def test_each_architecture_gets_a_run_and_nothing_else_is_imported(tmp_path):
    source = "import sys\ndef test_it(drywarp_arch):\n    print(f'<{drywarp_arch}>', 'numpy' in sys.modules)"
    done = pytest_in(tmp_path, source, "-s", "--drywarp-arch=gfx950,gfx942")
    assert done.stdout.replace(".", "").split()[:4] == ["<gfx950>", "False", "<gfx942>", "False"]
    done = pytest_in(tmp_path, source, "--drywarp-arch=gfx94")
    assert (done.returncode, "is not a GPU architecture" in done.stderr) == (4, True)
