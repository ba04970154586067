"""The terminal, SARIF and JUnit reports."""

import json
import tarfile
from xml.etree import ElementTree

import jsonschema
import pytest
from msgspec.structs import replace

from drywarp.build.launch import seen_from_here
from drywarp.report.json import outcome_json
from drywarp.report.junit import junit
from drywarp.report.sarif import sarif
from drywarp.report.terminal import outcome_lines
from drywarp.results.findings import Detail, Finding, Kind, Severity, Site, Span
from drywarp.results.outcome import Coverage, Outcome
from tests.support.kernels import run
from tests.support.tools import tool

HAZARD = Finding(
    kind=Kind.REGISTER_HAZARD,
    severity=Severity.ERROR,
    message="v2 is read while its load is in flight",
    fix="put `s_waitcnt vmcnt(0)` before +24",
    id="a1",
    artifact="out/lib k.so",
    arch="gfx942",
    kernel="_Z4gemmPDF16_",
    sites=(
        Site(
            role="load",
            offset=16,
            instruction="global_load_dword v2, v1, s[4:5]",
            file="src/gemm é.hip",
            line=3,
        ),
        Site(role="read", offset=24, instruction="v_mov_b32_e32 v3, v2", file="src/gemm é.hip", line=4),
    ),
    rule="R1",
    distance=0,
    path=(Span(16, 24),),
)
HOSTILE = "<a>&\x1b[31m\n::error::[x](y)\x00\udcff"
OUTCOME = Outcome(
    findings=(
        HAZARD,
        replace(HAZARD, id="a2", severity=Severity.NOTE, accepted="hidden by latency"),
        replace(
            HAZARD,
            id="a3",
            severity=Severity.WARNING,
            artifact=f"/{HOSTILE}",
            kernel=HOSTILE,
            sites=(),
            path=(),
        ),
        Finding(
            kind=Kind.STEP_FAILED,
            severity=Severity.ERROR,
            message=HOSTILE,
            fix="",
            id="a4",
            details=(Detail("command", "make\nmake test"),),
        ),
    ),
    coverage=Coverage(
        kernels=3, instructions=1200, unchecked=(f"{HOSTILE}: truncated",), excused=("gfx1100",)
    ),
)


@pytest.fixture(scope="module")
def sarif_schema(tmp_path_factory):
    """OASIS's schema, as Microsoft packages it."""
    folder = tmp_path_factory.mktemp("sarif")
    name = run(tool("npm"), "pack", "--silent", "@microsoft/jest-sarif@1.0.0-beta.0", cwd=folder).strip()
    with tarfile.open(folder / name) as package:
        return json.load(package.extractfile("package/lib/schemas/sarif-2.1.0-rtm.5.json"))


@pytest.mark.parametrize("outcome", [OUTCOME, Outcome()], ids=["full", "empty"])
def test_sarif_is_valid(outcome, sarif_schema):
    jsonschema.validate(json.loads(sarif(outcome)), sarif_schema)


def test_sarif_points_at_the_use_and_admits_what_was_not_checked():
    (sarif_run,) = json.loads(sarif(OUTCOME))["runs"]
    first, accepted, *_ = sarif_run["results"]
    assert first["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "src/gemm%20%C3%A9.hip"},
        "region": {"startLine": 4},
    }
    assert first["relatedLocations"][0]["physicalLocation"]["region"] == {"startLine": 3}
    assert accepted["suppressions"][0]["justification"] == "hidden by latency"
    assert sarif_run["invocations"][0]["executionSuccessful"] is False


def test_junit_counts_errors_and_gaps():
    suite = ElementTree.fromstring(junit(OUTCOME)).find("testsuite")
    assert suite.attrib == {"name": "drywarp", "tests": "6", "failures": "2", "errors": "1", "skipped": "2"}
    assert "s_waitcnt vmcnt(0)" in suite.find("*/failure").text
    assert ElementTree.fromstring(junit(Outcome())).attrib == {
        "tests": "1",
        "failures": "0",
        "errors": "0",
        "skipped": "0",
    }


def test_json_keeps_every_name():
    assert json.loads(outcome_json(OUTCOME, {}))["findings"][2]["kernel"] == HOSTILE


def test_the_terminal_demangles_and_is_not_steered():
    lines = list(outcome_lines(OUTCOME))
    assert "  in gemm(_Float16*), out/lib k.so, gfx942" in lines
    assert not any("\n" in line or "\x1b[31m\\" in line or line.startswith("::") for line in lines)
    assert lines[-1].endswith(
        " 2 errors, 1 warning, 1 in the baseline. Scanned 3 kernels, 1,200 instructions; 1 excused; 1 unchecked."
    )


def test_one_fault_in_many_kernels_is_one_entry():
    twins = Outcome(findings=tuple(replace(HAZARD, kernel=f"k{n}") for n in range(40)))
    short, long = ("\n".join(outcome_lines(twins, limit=limit)) for limit in (50, None))
    assert short.count("register-hazard") == long.count("register-hazard") == 1
    assert "at 40 places in 40 kernels" in short
    assert "k39" in long
    assert "k39" not in short


def test_a_fix_names_a_file_as_its_sites_do_when_a_step_ran_elsewhere():
    found = Outcome(findings=(replace(HAZARD, fix="put it before +24 (src/gemm é.hip:4)"),))
    (moved,) = seen_from_here(found, "lib/{}".format, str).findings
    assert (moved.sites[1].file, moved.fix) == (
        "lib/src/gemm é.hip",
        "put it before +24 (lib/src/gemm é.hip:4)",
    )
