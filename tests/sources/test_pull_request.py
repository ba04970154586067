"""`bump --pr-body` and `bump --commit`."""

from tests.sources.world import git, text, words, write

TARGETS = '[target.cpu]\nbackend = "cpu"\n[target.gfx942]\nbackend = "hip"\narch = ["gfx942"]\n'
FIX_A = ("Fix a", {"a.c": text("a", l5="fixed")})
FIX_B = ("Fix b", {"src/b.c": text("b", l5="fixed")})
FIX_C = ("Fix c", {"src/c.c": text("c", l5="fixed")})


def test_the_body_says_what_moved_what_ran_and_what_was_not_built(project, upstream, tmp_path):
    project.configure(TARGETS, verify=["test -e a.c"])
    names = project.start(FIX_A, FIX_B)
    upstream.noise()
    landed = upstream.commit("Fixes #1 | `@all` <b>", FIX_A[1])
    project.bump("--pr-body", tmp_path / "body.md")
    summary, testing = (tmp_path / "body.md").read_text().split("## Testing")
    old, new = (project.report["sources"][0][end]["date"] for end in ("old", "new"))
    for said in ("## Summary", f"`{upstream.first}` ({old})", f"`{landed}` ({new})", "3 new commits"):
        assert said in summary
    assert f'| `{names[0]}` | dropped | `` landed in {landed} ("Fixes #1 \\| `@all` <b>") `` |' in summary
    assert f"| `{names[1]}` | kept |" in summary
    assert "`test -e a.c`: passed" in testing
    assert "Not built: `cpu`, `gfx942`" in testing


def test_the_body_claims_no_command_that_did_not_run(project, upstream, tmp_path):
    project.configure(verify=["exit 3", "echo never"])
    project.start(FIX_A)
    upstream.noise()
    project.bump("--pr-body", tmp_path / "body.md", status="failed")
    body = (tmp_path / "body.md").read_text()
    assert "`exit 3`: failed" in body
    assert "never" not in body
    assert "stays at" in body
    upstream.commit("Break", {"a.c": text("a", l5="other")})
    project.bump("--pr-body", tmp_path / "body.md", status="failed")
    assert "no command ran" in (tmp_path / "body.md").read_text()


def test_commit_takes_only_what_the_bump_changed(project, upstream, tmp_path):
    project.configure('mirror = { file = "commits.env", key = "UP" }\n')
    dropped, refreshed, kept = project.start(FIX_A, FIX_B, FIX_C)
    outer = tmp_path / "outer"
    outer.mkdir()
    project.root = project.root.rename(outer / "sub")
    git(outer, "init", "--quiet")
    git(outer, "add", "sub/patches", "sub/drywarp.toml", "sub/commits.env")
    git(outer, "commit", "-m", "Start")
    write(outer, {"staged": "x", "untracked": "x"})
    git(outer, "add", "staged")
    with (project.root / "patches" / kept).open("a") as file:
        file.write("a note\n")
    tip = upstream.commit("Move on", FIX_A[1] | {"src/b.c": text("b", l3="x")})
    project.bump("--commit")
    changed = [
        f"D\tsub/patches/{dropped}",
        f"M\tsub/patches/{refreshed}",
        "M\tsub/commits.env",
        "A\tsub/drywarp.lock",
    ]
    assert sorted(git(outer, "show", "--name-status", "--format=").splitlines()) == sorted(changed)
    assert tip[:12] in git(outer, "log", "-1", "--format=%s")
    assert git(outer, "status", "--porcelain").splitlines() == [
        "A  staged",
        f" M sub/patches/{kept}",
        "?? untracked",
    ]
    project.bump("--commit")
    assert project.report["commit"] is None


def test_commit_needs_a_repository_and_reports_a_hook_that_refuses(project, upstream, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(project.root.parent))
    project.start()
    upstream.noise()
    project.run("bump", "--commit", status="error")
    assert project.pin() == upstream.first
    git(project.root, "init", "--quiet")
    write(project.root, {".git/hooks/pre-commit": "#!/bin/sh\necho not today; false\n"})
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    assert "not today" in words(project.run("bump", "--commit", status="failed"))


def test_a_body_that_cannot_be_written_moves_no_pin(project, upstream):
    project.start()
    upstream.noise()
    project.run("bump", "--pr-body", "drywarp.toml/body.md", status="error")
    assert project.pin() == upstream.first
