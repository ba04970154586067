"""What the page quotes and what it draws, without a browser."""

import json
import os
import re
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from msgspec.structs import replace

from drywarp.emulator.amdgpu.wordings import WORDINGS as AMD
from drywarp.emulator.ptx.wordings import WORDINGS as NVIDIA
from drywarp.isa.spacing import RULES
from drywarp.report.html.page import Occasion, html
from drywarp.report.html.pictures import picture_of
from drywarp.report.html.sources import Sources
from drywarp.results.findings import Finding, Kind, Severity, Site
from drywarp.scan.run import scan
from tests.support.kernels import build, call, function, kernel

FAULT = "s_nop 1 | global_load_dword v1, v0, s[0:1] | v_mov_b32 v2, v1"
KERNEL = "// a tile\n__global__ void gemm() {}\n"
PRIVATE = "user = ann\npassword = swordfish\n"


def finding(file=None, line=2, kind=Kind.SHARED_RACE, **fields):
    site = (
        Site(offset=0, instruction="s_nop 0", file=file, line=line)
        if kind is Kind.SHARED_RACE
        else Site(file=file, line=line)
    )
    usual = {
        "severity": Severity.ERROR,
        "message": "",
        "fix": "",
        "id": "1",
        "kernel": "gemm",
        "sites": (site,),
    }
    return Finding(kind=kind, **{**usual, **fields})


def quoted(*arguments, **fields):
    (excerpt,) = Sources(str).excerpts(finding(*arguments, **fields))
    return [line.text for run in excerpt.runs for line in run], excerpt.note


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("gemm.hip", KERNEL),
        ("../include/tile.hpp", "// a tile\nCUTLASS_DEVICE void load() {}\n"),
        ("gemm.cu", "// a tile\nKERNEL gemm(float *x) {}\n"),
        ("gemm.S", "; a tile\ns_endpgm\n"),
        ("gemm.py", "@triton.jit\ndef gemm(x): pass\n"),
    ],
)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_gpu_source_is_quoted(name, text, encoding, newline):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding, newline=newline)
    assert quoted(name) == (text.splitlines(), "")


@pytest.mark.parametrize(
    "name", [".env", "id_rsa", "keys.h", "settings.py", "gemm.hip", "notes.s", "../keys.cu"]
)
def test_no_other_file_is(name):
    Path(name).write_text(PRIVATE)
    assert quoted(name) == ([], "The file is not quoted, since it does not look like this code's source.")


def test_nor_a_link_a_pipe_or_a_file_that_only_quotes_a_kernel():
    Path("notes.txt").write_text(KERNEL + PRIVATE)
    Path("gemm.hip").symlink_to("notes.txt")
    os.mkfifo("pipe.hip")  # reading it would never end
    for name in ("notes.txt", "gemm.hip", "pipe.hip", "gone.hip", "a\0.hip", "a" * 5000):
        lines, note = quoted(name)
        assert (lines, bool(note)) == ([], True)


def test_a_warning_quotes_only_the_projects_own_code():
    for name in ("tile.c", "../tile.c", ".env"):
        Path(name).write_text("int a;\nint b;\n")
        assert bool(quoted(name, kind=Kind.COMPILER_WARNING)[0]) == (name == "tile.c")
    assert list(Sources(str).excerpts(finding("tile.c", kind=Kind.POLICY))) == []


def test_a_source_that_has_changed_is_doubted():
    Path("gemm.co").touch()
    os.utime("gemm.co", (1, 1))
    Path("gemm.hip").write_text(KERNEL)
    assert "newer than the binary" in quoted("gemm.hip", artifact="gemm.co")[1]
    assert quoted("gemm.hip", 3) == ([], "The source is not at hand: the file of this name has no such line.")


def test_a_long_line_is_masked_before_it_is_cut():
    Path("gemm.hip").write_text(f"{'x' * 295}swordfish{'x' * 50}\n{KERNEL}")
    (excerpt,) = Sources(lambda text: text.replace("swordfish", "***")).excerpts(finding("gemm.hip"))
    assert excerpt.runs[0][0].text.endswith("x***xx [...]")


def disassembly(outcome):
    page = html(outcome, {}, Occasion(command="scan", started=0)).decode()
    data = json.loads(re.search(r'"application/json">(.*)', page)[1])["page"]
    return [data["parts"][part] for part in data["views"][0][1]]


def test_code_is_found_in_a_wheel_and_in_a_callee():
    load = function("fetch", "s_waitcnt 0 | global_load_dword v1, v0, s[0:1] | s_setpc_b64 s[30:31]")
    build(Path("k.hsaco"), load + kernel("k", f"{call('fetch')} | v_mov_b32 v2, v1"))
    with zipfile.ZipFile("k(1).whl", "w") as wheel:
        wheel.write("k.hsaco", "lib/k.hsaco")
    callee, caller = disassembly(scan([Path("k(1).whl")]))
    assert (callee["title"], caller["title"]) == ("fetch", "k")
    assert [text.split()[0] for _, text, _ in callee["runs"][0]] == [
        "s_waitcnt",
        "global_load_dword",
        "s_setpc_b64",
    ]


def test_a_binary_that_has_changed_or_gone_is_not_shown():
    outcome = scan([build(Path("k.hsaco"), kernel("k", FAULT))])
    assert len(disassembly(outcome)[0]["runs"][0]) == 4
    for spoil in (
        lambda: build(Path("k.hsaco"), kernel("k", f"s_nop 0 | {FAULT}")),
        lambda: os.truncate("k.hsaco", 100),
        Path("k.hsaco").unlink,
    ):
        spoil()
        (excerpt,) = disassembly(outcome)
        assert "not at hand" in excerpt["note"]
        assert [run[0][1] for run in excerpt["runs"]] == [
            site.instruction for site in outcome.findings[0].sites
        ]


def pictured(wordings, arch):
    """By the name of each cause of a race: what is missing, and on which side."""
    sites = tuple(Site(workgroup=(0, 0, 0), wave=wave, lane=0) for wave in (0, 1))
    races = {cause.name: each for cause, each in wordings.items() if each.kind is None}
    pictures = {
        name: picture_of(finding(rule=each.rule, message=each.message, fix=each.fix, sites=sites, arch=arch))
        for name, each in races.items()
    }
    return {
        name: next((each.text, each.actor) for each in picture.moments if each.what == "missing")
        for name, picture in pictures.items()
    }


def test_every_race_that_the_emulator_words_has_its_own_picture():
    assert pictured(AMD, "gfx942") == {
        "NO_BARRIER": ("barrier", None),
        "IN_FLIGHT_AT_BARRIER": ("wait", 0),
        "COPY_IN_FLIGHT": ("wait", 0),
        "COPY_OVERTAKES": ("wait", 0),
        "SCALAR_CACHE": ("vector load in place of the scalar one", 1),
        "OTHER_CACHE_IN_FLIGHT": ("wait", 0),
        "NO_HAND_OFF": ("hand-off through a flag", None),
        "NOT_WAITED": ("wait", 0),
        "NOT_WRITTEN_BACK": ("write-back", 0),
        "NOT_INVALIDATED": ("cache invalidation", 1),
        "OTHER_WAVE_NOT_WAITED": ("wait", 0),
        "LANES_CLASH": ("single writer, or an atomic", None),
        "SOME_LANES_COUNT": ("single writer, or an atomic", None),
        "ALL_LANES_COUNT": ("single writer, or an atomic", None),
    }
    assert pictured(NVIDIA, "sm_90") == {
        "NO_BARRIER": ("barrier", None),
        "NO_WARP_BARRIER": ("warp barrier", None),
        "COPY_IN_FLIGHT": ("wait", 0),
        "NO_HAND_OFF": ("hand-off through a flag", None),
        "NOT_RELEASED": ("release", 0),
        "READ_NOT_RELEASED": ("release", 0),
        "NOT_ACQUIRED": ("acquire", 1),
        "NARROW_SCOPE": ("device scope on both sides", None),
    }


def test_so_has_every_spacing_rule():
    hazard = finding(kind=Kind.SPACING_HAZARD, fix="put `s_nop 15` and `s_nop 2` before +8")
    for rule in RULES:
        picture = picture_of(replace(hazard, rule=rule.name, message=rule.text.format("v7")))
        assert (picture.moments[1].code, picture.subject != "registers") == ("s_nop 15; s_nop 2", True), rule


def test_the_wheel_ships_the_pages_files():
    root = Path(__file__).parents[2]
    shipped = {Path(each.path) for each in WheelBuilder(str(root)).recurse_included_files()}
    assets = set(root.glob("src/drywarp/report/html/assets/*"))
    assert {each.suffix for each in assets} == {".html", ".css", ".js"}
    assert assets <= shipped
