"""The twins in tests/cases/races: each fault is one finding, and the finding's fix mends it."""

import re
from pathlib import Path

import pytest

from drywarp.scan.run import scan

FOLDER = Path(__file__).parent.parent / "cases" / "races"
CASES = sorted(FOLDER.glob("*.s"))
LABELS = {case: re.search(r"^; static: (\S+)", case.read_text(), re.MULTILINE)[1] for case in CASES}


@pytest.fixture(scope="module")
def outcome():
    return scan([FOLDER])


def test_every_case_is_checked(outcome):
    assert outcome.coverage.kernels == len(CASES) > 70
    assert not outcome.coverage.unchecked


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_label(case, outcome):
    found = [
        (finding.kind, finding.severity) for finding in outcome.findings if finding.artifact == str(case)
    ]
    assert found == ([] if LABELS[case] == "clean" else [(LABELS[case], "error")])


def test_each_fix_mends_its_case(outcome, tmp_path):
    for finding in outcome.findings:
        use = finding.sites[1]
        lines = Path(use.file).read_text().splitlines()
        assert lines[use.line - 1].split()[0] in use.instruction
        lines[use.line - 1 : use.line - 1] = re.findall("`(.+?)`", finding.fix)
        (tmp_path / Path(use.file).name).write_text("\n".join(lines))
    mended = scan([tmp_path])
    assert mended.status == "passed"
    assert not mended.findings
    assert mended.coverage.kernels == sum(label != "clean" for label in LABELS.values())
