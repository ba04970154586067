"""Commits a bump in the user's own repository, with the user's settings and hooks."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from drywarp.results.findings import Detail, Kind
from drywarp.results.outcome import merge
from drywarp.sources.attempt import BumpReport
from drywarp.sources.failure import SourceFailure, short
from drywarp.system.errors import DrywarpError
from drywarp.system.git import IDENTITY, Git, Settings, complaint


def own_repository(root: Path) -> Git:
    git = Git(folder=root, settings=Settings.ALL, env={"GIT_LITERAL_PATHSPECS": "1"})
    if (done := git.attempt("rev-parse", "--show-toplevel")).returncode:
        raise DrywarpError(f"--commit needs a git repository: {complaint(done)}", hint="leave --commit out")
    if git.attempt("var", "GIT_COMMITTER_IDENT").returncode:  # as on a fresh runner
        return git.using(Settings.ALL, {"user.name": IDENTITY[0], "user.email": IDENTITY[1]})
    return git


def commit_bumps(git: Git, reports: Sequence[BumpReport]) -> tuple[str | None, list[BumpReport]]:
    """Returns the commit, and the reports with any failure added. Other staged files stay out of it."""
    moved = [report for report in reports if report.moved]
    if not moved:
        return None, list(reports)
    changed = sorted({os.path.relpath(p.resolve(), git.folder) for r in moved for p in r.changed_files})
    tracked = git.fields("ls-files", "-z", "--", *changed)
    paths = [path for path in changed if path in tracked or (git.folder / path).exists()]
    if new := [path for path in paths if path not in tracked]:
        git.output("add", "--force", "--intent-to-add", "--", *new)
    done = git.attempt("commit", "--quiet", "--only", "--file=-", "--", *paths, stdin=_message(moved))
    if done.returncode:
        failure = SourceFailure(
            Kind.STEP_FAILED,
            "the pin moved, but `git commit` failed",
            fix=f"commit these yourself: {' '.join(paths)}",
            about="commit",
            details=(Detail("git says", complaint(done)),),
        )
        failed = msgspec.structs.replace(
            moved[0], outcome=merge([moved[0].outcome, failure.outcome(moved[0].name)])
        )
        return None, [failed if report is moved[0] else report for report in reports]
    return git.text("rev-parse", "HEAD"), list(reports)


def _message(reports: Sequence[BumpReport]) -> bytes:
    lines = ["Bump " + ", ".join(f"{report.name} to {short(report.new.commit)}" for report in reports)]
    for report in reports:
        lines += ["", f"{report.name}: from {report.old.commit} ({report.old.date})"]
        lines += [f"{report.name}: to {report.new.commit} ({report.new.date})"]
        for verdict in report.patches:
            where = f" ({short(verdict.upstream_commit)})" if verdict.upstream_commit else ""
            lines.append(f"{verdict.outcome}: {verdict.name}{where}")
    return os.fsencode("\n".join([*lines, ""]))
