"""`scan` and `audit` as people and scripts meet them."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import drywarp, drywarp_json
from tests.support.kernels import build, kernel
from tests.support.programs import hip, source
from tests.support.tools import tool

CASES = Path(__file__).parent.parent / "cases" / "races"
EARLY = """__global__ void early(int *p) {
  int value;
  asm volatile("global_load_dword %0, %1, off" : "=v"(value) : "v"(p));
  p[1] = value + 1;
}
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    archs = ("gfx90a", "gfx942", "gfx950", "gfx1100")
    return hip(folder / "libk.so", "-shared", source(folder, "one", ".hip"), "-lamdhip64", archs=archs)


@pytest.mark.parametrize("debug", ["-gdwarf-4", "-gdwarf-5"])
def test_a_finding_has_source_lines_and_a_symbol_that_people_see_demangled(debug, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/early.hip").write_text(EARLY)
    hip("libk.so", "-shared", debug, "--offload-compress", "src/early.hip", cwd=tmp_path)
    (finding,) = drywarp_json("-C", tmp_path, "scan", "libk.so")["findings"]
    assert (finding["kind"], finding["artifact"], finding["arch"]) == ("register-hazard", "libk.so", "gfx942")
    assert finding["kernel"] == "_Z5earlyPi"
    assert [(site["file"], site["line"]) for site in finding["sites"]] == [
        ("src/early.hip", 3),
        ("src/early.hip", 4),
    ]
    assert "in early(int*), libk.so, gfx942" in drywarp("scan", "libk.so", cwd=tmp_path).stdout


def test_other_architectures_are_unchecked_unless_left_out(library):
    report = drywarp_json("scan", library)
    assert report["status"] == "incomplete"
    assert report["coverage"]["kernels"] == 3
    assert report["coverage"]["unchecked"] == [f"{library}: the scan has no rules for gfx1100"]
    narrowed = drywarp_json("scan", library, "--arch", "gfx942;GFX950")
    assert (narrowed["status"], narrowed["coverage"]["kernels"]) == ("passed", 2)
    assert drywarp_json("scan", library, "--arch", "gfx908")["status"] == "incomplete"


def test_each_bad_file_gets_a_line_and_the_rest_is_scanned(library, tmp_path):
    bad = {"cut.so": library.read_bytes()[:5000], "photo.png": b"\x89PNG\r\n\x1a\n" + bytes(64), "empty": b""}
    for name, content in bad.items():
        (tmp_path / name).write_bytes(content)
    done = drywarp("scan", *bad, CASES / "load-use.race.s", cwd=tmp_path)
    assert done.returncode == 1
    assert [line.split(": ")[1:3] for line in done.stdout.splitlines() if line.startswith("unchecked")] == [
        ["cut.so", "truncated"],
        ["photo.png", "it is not GPU code, a Linux binary, an archive or a wheel"],
        ["empty", "it is empty"],
    ]


@pytest.mark.parametrize("command", ["scan", "audit"])
def test_no_kernels_is_incomplete(command, tmp_path):
    empty = build(tmp_path / "built/k.co", kernel("k", "").replace("s_endpgm", ""))
    report = drywarp_json(command, empty, "/bin/sh")
    assert report["status"] == "incomplete"
    assert (report["coverage"]["kernels"], report["coverage"]["empty_kernels"]) == (0, 1)
    assert "no kernels" in report["coverage"]["unchecked"][0]


@pytest.mark.parametrize(
    "arguments",
    [
        ("scan", "absent"),
        ("scan", ".", "--arch", "mi300"),
        ("scan",),
        ("audit", ".", "--arch", ""),
        ("audit", ".", "--budget", "lds=1"),
        ("scna",),
    ],
)
def test_bad_usage_is_one_json_object(arguments, tmp_path):
    report = drywarp_json(*arguments, cwd=tmp_path)
    assert (report["status"], report["findings"]) == ("error", [])
    assert report["error"]["hint"]


def test_without_llvm_the_scan_says_what_to_install(library):
    report = drywarp_json("scan", library, "--arch", "gfx942", env={"DRYWARP_LIBLLVM": "absent.so"})
    assert report["status"] == "incomplete"
    assert "rocm-llvm-python" in report["coverage"]["unchecked"][0]


def test_a_system_llvm_gives_the_same_findings():
    tool("llc-22")  # which brings the library
    case = CASES / "mfma-result.race.s"
    assert drywarp_json("scan", case, env={"DRYWARP_LIBLLVM": "libLLVM-22.so"}) == drywarp_json(
        "scan", case, "-j1"
    )


def test_audit_lists_kernels_and_writes_reports(library, tmp_path):
    reports = ("--sarif", tmp_path / "new/audit.sarif", "--junit", tmp_path / "audit.xml")
    report = drywarp_json(
        "audit", library, "--arch", "gfx90a,gfx942,gfx950", "--budget", "shared=256", *reports
    )
    assert [(finding["kind"], finding["arch"]) for finding in report["findings"]] == [
        ("wrong-arch", "gfx1100")
    ]
    assert {(row["name"], row["shared"], row["scratch"]) for row in report["kernels"]} == {
        ("_Z3onePf", 256, 0)
    }
    assert all("wrong-arch" in path.read_text() for path in reports[1::2])


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "drywarp", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "numba", "rich", "msgspec", "elftools"}
