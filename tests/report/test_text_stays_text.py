"""Names in real binaries, paths and logs must not steer a terminal, a CI runner, a parser or a browser."""

import json
import os
import pty
import re
import subprocess
import sys
import unicodedata
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from drywarp.report import markdown
from drywarp.report.terminal import table
from tests.support.command import drywarp
from tests.support.kernels import build, kernel
from tests.support.project import CPU, commit_all

MARKUP = (
    "<img src=x onerror=alert(1)><!--<script>]]>&amp; ``` | *b* [l](u) @ann [bold red] [[ATTACHMENT|a]] ${x}"
)
STEERING = (
    "\x1b[2J\x1b]8;;u\x07\x9b2J\x08\x7f\u202e\u2066\u2028\r::error::a\n::add-mask::b\n##[error]c\npassed: d"
)
NAME = f"{MARKUP}{STEERING}".encode() + b"\xff"  # short enough for a file's name
SYMBOL = NAME + b"</script></title>[/red]" + b"`" * 300 + b"k" * 100_000
REPORTS = ("--sarif", "../r.sarif", "--junit", "../r.xml", "--html", "../r.html", "--json-file", "../r.json")
OWN_COMMAND = re.compile(r"::(error|warning|notice) title=[\w-]+(,file=[^:,]+(,line=\d+)?)?::.*")
OWN_TAGS = {"h3", "p", "code", "pre", "table", "thead", "tbody", "tr", "th", "td", "ul", "li"}


def assert_plain(text):
    steering = [
        each
        for each in set(text) - set("\n\t")
        if unicodedata.category(each) in ("Cc", "Cf", "Cs", "Zl", "Zp")
    ]
    assert steering == []


def assert_safe_in_a_log(text):
    """Of a runner's commands, it holds only drywarp's own annotations."""
    assert_plain(text)
    for line in text.splitlines():
        assert OWN_COMMAND.fullmatch(line) or not (line.lstrip().startswith("::") or "##[" in line), line[
            :300
        ]
        assert not line.startswith("passed: d")


def assert_safe_markdown(text):
    assert_plain(text)
    rendered = MarkdownIt("commonmark").enable("table").render(text)
    assert set(re.findall(r"<([^\s>/]+)", rendered)) <= OWN_TAGS
    assert "onerror" in rendered
    assert "onerror" not in re.sub(r"(?s)<code.*?</code>", "", rendered)
    assert "`" * 80 not in text  # GitHub would not pair such a fence


def strings(value):
    if isinstance(value, dict | list):
        return [
            text for each in (value.values() if isinstance(value, dict) else value) for text in strings(each)
        ]
    return [value] if isinstance(value, str) else []


def on_actions(folder, *arguments):
    (summary := folder.parent / "summary.md").write_text("")
    done = drywarp(*arguments, cwd=folder, env={"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": summary})
    assert "onerror" in done.stdout + done.stderr
    assert_safe_in_a_log(done.stdout + done.stderr)
    return done, summary.read_text()


def assert_safe_reports(folder, browser):
    sarif = strings(json.loads((folder / "r.sarif").read_bytes()))
    cases = ElementTree.parse(folder / "r.xml").iter()
    junit = [text for each in cases for text in (each.text or "", *each.attrib.values())]
    for texts in (sarif, junit):
        assert "<img src=x onerror" in "".join(texts)
        assert_plain("".join(texts))
    assert "[[ATTACHMENT|" not in "".join(
        each.text or "" for each in ElementTree.parse(folder / "r.xml").iter()
    )
    assert_plain((folder / "r.json").read_text())

    browser.open(folder / "r.html")
    browser.each("details", "element.open = true")
    browser.settle()
    (shown,) = browser.each("main", "element.textContent")
    assert "<img src=x onerror=alert(1)><!--<script>" in shown
    assert_plain(shown + browser.evaluate("document.title"))
    assert browser.each("img, script", "element.type") == ["application/json", "module"]
    assert (browser.problems, len(browser.requests)) == ([], 1)
    assert browser.evaluate("document.documentElement.scrollWidth") == 1280


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Its folder, a binary, that binary's kernel and its source file all have such names."""
    folder = tmp_path_factory.mktemp("names") / os.fsdecode(NAME)
    stand_in, file = "k" * len(SYMBOL), "".join(f"\\{byte:03o}" for byte in NAME)
    body = f'.file 1 "{file}.s"\n.loc 1 1\nglobal_load_dword v1, v0, s[0:1] | v_mov_b32 v2, v1'
    built = build(folder.parent / "k.hsaco", kernel(stand_in, body), "gfx942", "-gdwarf-4", "-g0")
    folder.mkdir()
    (folder / os.fsdecode(NAME + b".co")).write_bytes(built.read_bytes().replace(stand_in.encode(), SYMBOL))
    (folder / os.fsdecode(NAME + b".s")).write_bytes(b"s_endpgm ; " + SYMBOL)
    (folder / os.fsdecode(NAME + b".hsaco")).write_bytes(b"")
    (folder / "build.log").write_bytes(b"a.c:1:2: warning: %s [-Wa]\na.c:3:4: error: %s" % (NAME, SYMBOL))
    (folder / "drywarp.toml").write_text(CPU + '[component.a]\nsteps = [{ run = "cat build.log; false" }]\n')
    return folder


@pytest.mark.parametrize(
    "command",
    [["scan", "."], ["audit", ".", "--budget", "registers=1"], ["-v", "check"]],
    ids=lambda words: words[0],
)
def test_findings(command, project, browser):
    done, summary = on_actions(project, *command, *REPORTS)
    assert done.returncode == 1
    assert OWN_COMMAND.search(done.stderr)
    assert_safe_markdown(summary)
    assert_safe_reports(project.parent, browser)


def test_json_and_the_baseline_keep_the_name(project):
    options = (
        "scan",
        os.fsdecode(NAME + b".co"),
        "--json",
        "--baseline",
        os.fsdecode(b"../" + NAME + b".json"),
    )
    on_actions(project, *options, "--write-baseline")
    (finding,) = json.loads(on_actions(project, *options)[0].stdout)["findings"]
    assert (os.fsencode(finding["artifact"]), finding["kernel"]) == (
        NAME + b".co",
        SYMBOL.decode(errors="replace"),
    )
    assert finding["accepted"] == ""


@pytest.mark.parametrize(
    "arguments",
    [
        ["explain", "build.log"],
        ["scan", os.fsdecode(NAME + b".gone")],
        ["check", os.fsdecode(NAME)],
        [os.fsdecode(NAME)],
    ],
    ids=["a log", "a missing path", "an unknown component", "an unknown command"],
)
def test_logs_and_errors(arguments, project):
    on_actions(project, *arguments)


def test_plans_and_policy(tmp_path):
    (folder := tmp_path / "project").mkdir()
    (folder / "drywarp.toml").write_text(
        f'{CPU}[component.a]\npaths = ["src/**"]\nsteps = [{{ run = "true" }}]\n'
    )
    base = commit_all(folder)
    (folder / "src").mkdir()
    (folder / "src" / os.fsdecode(NAME + b".pem")).write_text("TODO\n")
    commit_all(folder)
    for command in ("plan", "policy"):
        assert_safe_markdown(on_actions(folder, command, "--base", base)[1])


def test_progress_on_a_terminal(project):
    """Rich draws the last line of a step's output, and may use colours and move the cursor itself."""
    (folder := project.parent / "live").mkdir()
    (folder / "line").write_bytes("[/red] [bold]b \x1b]0;title\x07 \x9b2J \u202e :smile:\n".encode())
    (folder / "drywarp.toml").write_text(
        f'{CPU}[component.a]\nsteps = [{{ run = "cat line; until [ -e ../seen ]; do sleep 0.1; done" }}]\n'
    )
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "200", "NO_COLOR": ""}
    command = [sys.executable, "-m", "drywarp", "check", "--timeout", "2m"]
    with (
        subprocess.Popen(command, cwd=folder, env=env, stdout=theirs, stderr=theirs),
        os.fdopen(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        while b"passed:" not in shown:
            shown += screen.read(1 << 16)
            if b":smile:" in shown:
                (project.parent / "seen").touch()
    assert b"[/red] [bold]b" in shown
    assert_plain(re.sub(r"\x1b\[[\d;?]*[mKAhl]|\r", "", shown.decode(errors="ignore")))


def test_an_endless_name_lengthens_only_its_own_row():
    assert len(list(table([("k" * 100_000, "a"), ("k", "b")]))[1]) < 300


@pytest.mark.parametrize("words", ["`a", "a``", " a ", "a\\|b", "a\\", "<b>|"])
def test_a_cell_gives_back_its_words(words):
    text = "\n".join(markdown.table(("one", "two"), [(markdown.code(words), "end")]))
    cells = [each.children for each in MarkdownIt().enable("table").parse(text) if each.type == "inline"]
    assert [(each.type, each.content) for cell in cells[2:] for each in cell] == [
        ("code_inline", words),
        ("text", "end"),
    ]
