import pytest

from tests.support.repository import Repository, pull_request
from tests.support.tools import tool

MANIFEST = 'plan.ignore = "docs/**"\npolicy.sections = ["Summary", "Testing"]\n'
TEMPLATE = """## Summary
<!-- What changes, and why? -->
Describe your change here, in as many words as it takes.

## Testing
- [ ] Ran it
"""
BODY = "## Summary\r\nTile the GEMM by 32, which fixes #12.\r\n\r\nTesting:\r\n---\r\n### On gfx942\r\nctest"
AGENTS = """See [the guide](docs/guide.md#top), `src/gemm.hip:3`, `origin/main` and `numpy.ndarray`.

Include `hip/hip_runtime.h` in `path/to/kernel.hip`, as `example.com/gpu/guide.html` says.

    bash tools/go.sh build/x.log
"""
FILES = {
    "drywarp.toml": MANIFEST,
    ".github/PULL_REQUEST_TEMPLATE.md": TEMPLATE,
    "AGENTS.md": AGENTS,
    "docs/guide.md": "",
    "tools/go.sh": "",
    "src/gemm.hip": "// TODO: an old one\n",
    "tests/gemm.cpp": "",
    "old.pem": "",
    "openspec/changes/tiles/specs/gemm/spec.md": "",
    "openspec/changes/archive/2025-01-01-first/specs/gemm/spec.md": "",
}
TESTED = {"tests/gemm.cpp": "more"}


def judged(tmp_path, files=None, *, start=None, **fields):
    repo = Repository(tmp_path / "repo", {**FILES, **(start or {})})
    base, head = repo.git("rev-parse", "HEAD"), repo.branch(files)
    event = repo.event(pull_request(base, head, **{"title": "Tile", "body": BODY, **fields}))
    return repo, repo.json("policy", "--event", event)


def results(report, result):
    return [each["rule"] for each in report["rules"] if each["result"] == result]


CASES = {
    "clean": ([], {"src/gemm.hip": "// TODO(GPU-7): tune\n", **TESTED}, {}),
    "only the template": (
        ["description", "sections"],
        {},
        {"body": TEMPLATE.replace("[ ]", "[x]"), "title": "GPU-1"},
    ),
    "no body": (["description", "sections", "ticket"], {}, {"body": None}),
    "an empty section": (["sections"], {}, {"body": BODY.removesuffix("ctest")}),
    "a heading in code": (
        ["sections"],
        {},
        {"body": BODY.partition("Testing")[0] + "```\n## Testing\nx\n```"},
    ),
    "no ticket": (["ticket"], {}, {"body": BODY.replace("#12", "UTF-8 <!-- #12 -->")}),
    "an issue link": ([], {}, {"body": BODY.replace("#12", "https://example.com/a/b/issues/3")}),
    "draft": (["draft"], {}, {"draft": True}),
    "a key": (["forbidden-files"], {"deploy/Server.PEM": ""}, {}),
    "renamed to .env": (["forbidden-files"], {"old.pem": None, "a/.env": ""}, {}),
    "a key removed": ([], {"old.pem": None, ".env.example": ""}, {}),
    **{f"untested {suffix}": (["tests"], {f"src/k{suffix}": ""}, {}) for suffix in (".cu", ".hip", ".s")},
    "a test only removed": (["tests"], {"src/contest.cuh": "", "tests/gemm.cpp": None}, {}),
    "a sample in the docs": ([], {"docs/sample.cu": ""}, {}),
    "a new note": (["todo"], {"src/gemm.hip": "// TODO: an old one\nint x;  // TODO tune\n", **TESTED}, {}),
    "a note with a comma": (["todo"], {"tests/a.cu": "// TODO, tune\n"}, {}),
    "a name, not a note": ([], {"tests/a.py": "TODO = 1\nrules = {Rule.TODO: 2}\n"}, {}),
    "a moved note": ([], {"src/gemm.hip": "", "src/b.hip": "  // TODO: an old one\n", **TESTED}, {}),
    "a lost link": (["agents-paths"], {"docs/guide.md": None}, {}),
    "a lost span": (["agents-paths"], {"src/gemm.hip": None}, {}),
    "a path that never was": (["agents-paths"], {"AGENTS.md": "`scripts/go.sh`"}, {}),
    "a lost header": (["agents-paths"], {"AGENTS.md": "`src/gemm.h`"}, {}),
    "a lost script": (["agents-paths"], {"tools/go.sh": None}, {}),
    "proposals overlap": (["proposals"], {"openspec/changes/split/specs/gemm/spec.md": ""}, {}),
    "proposals apart": ([], {"openspec/changes/split/specs/fft/spec.md": ""}, {}),
    "a bot": (["forbidden-files"], {"a.exe": ""}, {"body": "", "user": {"login": "dependabot[bot]"}}),
}


@pytest.mark.parametrize(("failing", "files", "fields"), CASES.values(), ids=CASES)
def test_each_fault_fails_its_own_rule(tmp_path, failing, files, fields):
    _, report = judged(tmp_path, files, **fields)
    assert results(report, "failed") == failing
    assert report["status"] == ("failed" if failing else "passed")
    assert {(each["kind"], each["rule"]) for each in report["findings"]} == {
        ("policy", rule) for rule in failing
    }
    assert all(each["fix"] for each in report["rules"] if each["rule"] in failing)


def test_a_label_overrides_one_rule_visibly(tmp_path):
    repo, report = judged(tmp_path, {"src/k.cu": ""}, labels=["override:tests"], draft=True)
    assert (results(report, "overridden"), results(report, "failed")) == (["tests"], ["draft"])
    shown = repo.run("policy", "--event", tmp_path / "event.json", "--label", "override:draft")
    assert shown.return_value == 0
    assert 'overridden  tests            by the label "override:tests": src/k.cu changed' in shown.stdout


def test_what_cannot_be_looked_at_is_incomplete(tmp_path):
    repo = Repository(tmp_path / "repo", FILES)
    (tmp_path / "body.md").write_text(BODY, encoding="utf-16")
    assert results(repo.json("policy", "--base", "main"), "unchecked") == [
        "description",
        "sections",
        "ticket",
        "draft",
    ]
    report = repo.json("policy", "--base", "gone", "--body-file", tmp_path / "body.md")
    assert (report["status"], results(report, "unchecked")) == (
        "incomplete",
        ["forbidden-files", "tests", "todo"],
    )


HOOKS = """
repos:
  - repo: local
    hooks:
      - { id: tabs, name: tabs, language: system, entry: 'sed -i "s/\\\\t/ /" --', types: [text] }
"""


@pytest.mark.parametrize(
    ("config", "text", "result"),
    [(HOOKS, "a b", "passed"), (HOOKS, "a\tb", "failed"), ("repos: 3", "", "unchecked")],
)
def test_real_hooks_run_and_leave_the_files_as_they_were(tmp_path, monkeypatch, config, text, result):
    tool("pre-commit")
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "cache"))
    repo, report = judged(tmp_path, {"-a note.txt": text}, start={".pre-commit-config.yaml": config})
    assert "pre-commit" in results(report, result)
    assert repo.git("status", "--porcelain") == ""
