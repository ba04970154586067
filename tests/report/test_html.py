"""The pages of real runs, as Chromium shows them."""

import json
import re
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest
from msgspec.structs import replace

from drywarp.report.html.page import Occasion, html
from drywarp.results.findings import Finding
from drywarp.results.outcome import Outcome
from tests.support.command import drywarp, drywarp_json
from tests.support.compilers import compile_hip
from tests.support.gpu_programs import hip_command
from tests.support.kernels import run
from tests.support.tools import tool

SECRET = {"DEPLOY_TOKEN": "hunter2"}
MARKED = (
    "[...element.querySelectorAll('.marked')].map(line => [...line.children].map(cell => cell.textContent))"
)


class Page:
    def __init__(self, folder, name, command, *arguments):
        self.path, began = folder.parent / f"{name}.html", time.time()
        done = drywarp(command, "--json", "--html", self.path, *arguments, cwd=folder, env=SECRET)
        self.span, self.report = (began, time.time()), json.loads(done.stdout)

    def link(self, kind):
        return "#finding=" + next(each["id"] for each in self.report["findings"] if each["kind"] == kind)

    def steps(self):
        builds = [build for job in self.report["jobs"] for build in job["builds"]]
        return {f"{build['name']} {step['name']}": step for build in builds for step in build["steps"]}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = shutil.copytree(Path(__file__).parent / "project", tmp_path_factory.mktemp("html") / "project")
    compile_hip(folder / "tiles.hip", folder, "-gline-tables-only")
    return folder


@pytest.fixture(scope="module")
def checked(project):
    return Page(project, "check", "check")


@pytest.fixture
def show(browser):
    """Whatever a test does on a page, the page must report no problem, and fetch nothing."""
    opened = []

    def check_the_last():
        for page in opened[-1:]:
            assert (browser.problems, browser.requests) == ([], [page.path.as_uri()])

    def open_page(page, *fragment, **options):
        check_the_last()
        opened.append(page)
        return browser.open(page.path, *fragment, **options)

    yield open_page
    check_the_last()


def picture(tab):
    return tab.texts(".actor > b"), tab.texts(".access > b, .across, .lands")


def test_it_holds_the_json_and_gives_the_verdict(checked, show):
    tab = show(checked)
    assert tab.evaluate("JSON.parse(document.getElementById('data').textContent).report") == checked.report
    assert tab.each(".finding", "element.dataset.id") == [each["id"] for each in checked.report["findings"]]
    assert tab.texts("h1") == ["Failed"]
    assert tab.texts("#summary")[0].startswith("4 jobs failed, 2 jobs passed; 7 errors")
    assert tab.texts("[data-reasons=unchecked] li") == ["bindings on gfx950: not run: step 2 of 2 (run)"]


def test_the_matrix_has_a_cell_for_each_build_and_leads_to_its_findings(checked, show):
    tab = show(checked)
    cells = "[...element.cells].map(cell => (cell.querySelector('.status') ?? cell).textContent)"
    assert tab.each(".matrix tr", cells) == [
        ["", "gfx942", "gfx950"],
        ["loads", "failed", "failed"],
        ["tiles", "failed", "\N{EN DASH}"],
        ["bindings", "\N{EN DASH}", "failed"],
        ["notes", "passed", "passed"],
    ]
    tab.click(".matrix tr:nth-child(2) a")
    assert sorted(tab.texts(".kind")) == ["over-budget", "shared-race"]


def test_the_timeline_draws_the_times_that_were_measured(checked, show):
    steps = checked.steps()
    assert all(
        checked.span[0] <= each["started"] <= each["ended"] <= checked.span[1] for each in steps.values()
    )
    slept = steps["notes on gfx942 step 1 of 1 (run)"]
    assert slept["ended"] - slept["started"] >= 0.2
    assert (
        steps["tiles on gfx942 step 1 of 2 (copy)"]["ended"]
        <= steps["tiles on gfx942 step 2 of 2 (reverse)"]["started"]
    )

    tab = show(checked)
    names = [name.removesuffix(" stopped") for name in tab.texts(".timeline li > :first-child")]
    bars = tab.each(".timeline .bar", "[element.style.left, element.style.width].map(parseFloat)")
    first, last = (
        min(each["started"] for each in steps.values()),
        max(each["ended"] for each in steps.values()),
    )
    assert sorted(names) == sorted(steps)
    for name, (left, width) in zip(names, bars, strict=True):
        drawn = [(last - first) * share / 100 for share in (left, left + width)]
        assert drawn == pytest.approx([steps[name][end] - first for end in ("started", "ended")], abs=0.01)
    assert tab.texts(".timeline li:has(.stopped) b") == ["bindings on gfx950"]


def test_a_race_has_its_picture_its_source_and_its_disassembly(checked, project, show):
    tab = show(checked, checked.link("shared-race"))
    assert picture(tab) == (
        ["wave 1", "wave 0", "LDS byte 256"],
        ["write", "missing: barrier __syncthreads()", "read"],
    )
    tops = tab.each(".access, .missing", "element.getBoundingClientRect().top")
    assert tops == sorted(set(tops))
    (source,), (code,) = (tab.each(f"[data-pane={name}]", MARKED) for name in ("Source", "Disassembly"))
    assert source == [["10", "write", "  tile[x] = in[x];"], ["11", "read", "  out[x] = tile[TILE - 1 - x];"]]
    assert [(role, text.split()[0]) for _, role, text in code] == [
        ("write", "ds_write_b32"),
        ("read", "ds_read_b32"),
    ]
    # Every line around them is what llvm-objdump has at that offset.
    listed = {f"+{offset}": text for offset, text in objdump(project / "tiles.hsaco", "reverse")}
    shown = tab.each(
        "[data-pane=Disassembly] .line", "[element.children[0].textContent, element.children[2].textContent]"
    )
    assert len(shown) > 8
    assert all(listed[offset] == text for offset, text in shown)
    left, right = tab.each(".pane", "element.getBoundingClientRect().toJSON()")
    assert (left["top"], left["right"] < right["left"]) == (right["top"], True)


def objdump(path, kernel):
    lines = re.findall(
        r"^\t(.*?)\s*// (\w+):", run(tool("llvm-objdump-22"), f"--disassemble-symbols={kernel}", path), re.M
    )
    return [(int(address, 16) - int(lines[0][1], 16), text) for text, address in lines]


def test_resources_stand_against_their_budget_or_the_hardware(checked, show):
    tab = show(checked)
    shared = tab.texts(".resources td:nth-child(2)")
    assert shared[:3] == ["8,192 over budget 4,096", "3,072 of budget 4,096", "512 of budget 4,096"]
    assert sorted(shared[3:]) == ["0 of limit 163,840", "0 of limit 65,536"]
    assert tab.each(".resources td:nth-child(2) .bar", "element.style.width") == ["100%", "75%", "12.5%"]
    tab.choose("#resources input", "stage<768")
    tab.choose("#resources select", "most registers")
    assert tab.texts(".resources code") == ["void stage<768>(float const*, float*)"]


def test_filters_combine_and_live_in_the_address(checked, show):
    def expected(**wanted):
        return [each["id"] for each in checked.report["findings"] if wanted.items() <= each.items()]

    tab = show(checked)
    for name, value in {
        "severity": "warning",
        "kind": "spacing-hazard",
        "arch": "gfx950",
        "job": "tiles/gfx942",
    }.items():
        tab.choose(f"select[name={name}]", value)
        assert tab.each(".finding", "element.dataset.id") == expected(**{name: value}) != []
        tab.choose(f"select[name={name}]", "")
    tab.choose("select[name=arch]", "gfx950")
    tab.choose("[name=q]", "LOADS.S:11 row_shr")
    tab = show(checked, tab.evaluate("location.hash"))
    assert tab.each(".finding[open]", "element.dataset.id") == expected(kind="spacing-hazard", arch="gfx950")
    assert (tab.texts(".tally span"), tab.each("[name=q]", "element.value")) == (
        ["1 of 9 findings"],
        ["LOADS.S:11 row_shr"],
    )
    tab.click(".tally a")
    assert tab.texts(".tally") == ["9 findings"]


def test_the_keyboard_alone_finds_and_opens_a_finding(checked, show):
    tab = show(checked)
    tab.press("/", *"flight")
    assert tab.texts(".kind") == ["register-hazard"] * 2
    tab.press(*["Tab"] * 6, "Enter")  # past the four lists and the link
    assert tab.each(".finding", "element.open") == [False, True]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_fits_a_narrow_window_in_either_scheme(checked, show, scheme):
    tab = show(checked, width=340, scheme=scheme)
    tab.each("details", "element.open = true")
    tab.settle()
    assert tab.evaluate("document.documentElement.scrollWidth") == 340
    brightness = "parseInt(getComputedStyle(element).backgroundColor.slice(4))"
    assert (tab.each("body", brightness)[0] > 128) == (scheme == "light")
    tab.click(".theme")
    assert (tab.each("body", brightness)[0] > 128) == (scheme == "dark")


def test_reused_builds_show_the_same(checked, project, show):
    def bodies(page):
        tab = show(page, "#severity=error&q=gfx942")
        tab.each(".finding", "element.open = true")
        tab.settle()
        return tab.texts(".body"), tab.texts(".resources tr")

    again = Page(project, "again", "check", "loads", "tiles")
    assert all(build["reused"] for job in again.report["jobs"] for build in job["builds"])
    assert (
        again.steps().items()
        <= {name: {**step, "reused": True} for name, step in checked.steps().items()}.items()
    )
    assert bodies(again) == bodies(checked)
    assert len(show(again).texts(".timeline .quiet")) == 4


def test_scan_shows_the_load_the_use_and_the_missing_wait(project, show):
    page = Page(project, "scan", "scan", "loads.s", "--arch", "gfx942")
    tab = show(page, page.link("register-hazard"))
    moments = ["load", "missing: wait s_waitcnt vmcnt(0)", "read", "the load lands perhaps only now"]
    assert picture(tab) == (["any wave", "v2"], moments)
    assert tab.texts("[data-pane=Source] .marked code")[0].endswith("; ***-in-a-comment")
    assert b"hunter2" not in page.path.read_bytes()
    assert tab.texts(".resources td:nth-child(3)") == ["8 of limit 512"]


def test_launch_shows_ptx_and_says_that_it_has_no_source(project, show):
    tab = show(Page(project, "ptx", "launch", "swap.ptx", "swap", "--grid", "1", "--block", "32", "u32[32]"))
    actors, moments = picture(tab)
    assert (sorted(actors[:2]), moments[1]) == (["lane 0", "lane 1"], "missing: warp barrier __syncwarp()")
    assert tab.texts("[data-pane=PTX] code")[3:6] == [
        "st.shared.u32 [%r2], %r0",
        "xor.b32 %r3, %r2, 4",
        "ld.shared.u32 %r4, [%r3]",
    ]
    assert "no line numbers" in tab.texts("[data-pane=Source] .remark")[0]
    assert tab.texts("#launches .meter") == ["100% 10 of 10"]


def test_run_shows_two_streams_and_both_kernels(project, show):
    run(*hip_command(), "streams.hip", "-lamdhip64", "-o", "../streams", cwd=project)
    tab = show(Page(project, "run", "run", "--", "../streams"))
    assert picture(tab) == (
        ["stream 1", "stream 2", "hipMalloc#1[0]"],
        ["write", "missing: event, and a wait for it", "read"],
    )
    assert tab.texts("[data-pane=Disassembly] h4 span") == ["fill(int*)", "copy(int*, int const*)"]
    assert tab.texts("[data-pane=Source] .marked .number") == ["1", "2"]


def test_audit_passes_with_nothing_unchecked(project, show):
    tab = show(Page(project, "audit", "audit", "tiles.hsaco", "--budget", "shared=8192"))
    assert tab.texts("h1, #findings p, #not-checked p") == ["Passed", "No findings.", "Nothing is unchecked."]
    assert tab.texts(".resources td:nth-child(2)")[0] == "8,192 of budget 8,192"


def test_ten_thousand_findings_are_all_searched_and_few_are_drawn(checked, show, tmp_path):
    first = msgspec.convert(checked.report["findings"][0], Finding)
    findings = tuple(replace(first, id=f"id{n}", kernel=f"gemm_{n}_", sites=()) for n in range(10_000))
    page = SimpleNamespace(path=tmp_path / "many.html")
    page.path.write_bytes(html(Outcome(findings=findings), {}, Occasion(command="scan", started=0)))
    tab = show(page)
    assert tab.evaluate("document.querySelectorAll('*').length") < 1000
    tab.click("#findings .more")
    assert tab.each(".finding", "element.dataset.id") == [f"id{n}" for n in range(100)]
    assert tab.evaluate("document.activeElement.parentElement.dataset.id") == "id50"
    tab.choose("[name=q]", "gemm_9999_")
    assert tab.each(".finding", "element.dataset.id") == ["id9999"]


def test_collect_joins_the_reports_of_jobs(project, show):
    reports = project.parent / "reports"
    plan = drywarp_json("plan", "notes", "bindings", "--json-file", reports / "plan.json", cwd=project)
    runs = {each["job"]: each["key"] for each in plan["runs"]}
    for job in ("notes/gfx942", "bindings/gfx950"):
        drywarp("check", "--job", job, "--json-file", reports / f"{runs[job]}.json", cwd=project)
    tab = show(Page(project, "collect", "collect", reports))
    assert sorted(tab.texts(".matrix .status")) == ["failed", "passed"]
    assert "notes/gfx950: it left no report" in tab.texts("[data-reasons=unchecked] li")
    assert (tab.texts("h1"), tab.texts(".kind")[0]) == (["Failed"], "step-failed")
    assert tab.texts(".timeline b")


def test_the_policy_stops_what_the_page_itself_never_does(checked, browser):
    browser.open(checked.path)
    assert browser.evaluate("fetch('data:,text').then(() => 'fetched', () => 'refused')") == "refused"
    attempt = "(() => { try { document.body.innerHTML = '<b>' } catch { return 'refused' } })()"
    assert browser.evaluate(attempt) == "refused"
