"""`drywarp source` on an upstream of 20,000 files and 5,000 commits with 30 patches, beside plain git.

The pin is 1,000 commits behind. Of the patches, upstream moves 10, changes the context of 10 and lands 2.
Each bump fetches, and starts from a synced tree; each rebase starts from a full clone with nothing to fetch.
A run counts only if the two end with the same tree.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

FILES, COMMITS, PATCHES, BEHIND = 20_000, 5_000, 30, 1_000
MOST_IDLE_SECONDS, MOST_TIMES_REBASE = 0.3, 2.0
DRYWARP = str(Path(sys.executable).with_name("drywarp"))


def git(folder: Path, *arguments: object, stdin: bytes | None = None) -> str:
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0"]
    command = ["git", "-C", folder, *identity, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout.decode().strip()


def source(project: Path, *arguments: str, expect: int = 0, **env: str) -> dict:
    command = [DRYWARP, "-C", project, "source", *arguments, "--json"]
    done = subprocess.run(command, capture_output=True, env=os.environ | env, check=False)
    assert done.returncode == expect, done.stdout + done.stderr
    return json.loads(done.stdout)


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


class History:
    """A script for `git fast-import`. A file is 60 numbered lines, and a commit replaces some of them."""

    def __init__(self) -> None:
        self.script: list[str] = []
        self.count = 0

    def commit(self, branch: str, files: dict[int, list[str]], start: str = "") -> None:
        self.count += 1
        header = f"commit refs/heads/{branch}\ncommitter Benchmark <benchmark@example.com> "
        self.script.append(
            f"{header}{1_700_000_000 + self.count} +0000\ndata <<END\nChange {self.count}\nEND\n"
        )
        self.script.append(start and f"from refs/heads/{start}\n")
        for number, lines in files.items():
            path = f"part{number % 20}/folder{number % 500}/file{number}.cc"
            self.script.append(f"M 100644 inline {path}\ndata <<END\n{''.join(lines)}END\n")


def generate(upstream: Path) -> None:
    """Branches: `pin`; `stack`, the patches on it; `main`; and `broken`, where one patch conflicts."""
    pick, history = random.Random(1), History()
    files = {n: [f"int file{n}_line{line} = {line};\n" for line in range(60)] for n in range(FILES)}

    def edited(state: dict[int, list[str]], number: int, line: int, new: str) -> dict[int, list[str]]:
        state[number] = [*state[number][:line], f"{new}\n", *state[number][line + 1 :]]
        return {number: state[number]}

    def noise(state: dict[int, list[str]]) -> dict[int, list[str]]:
        # The first patch's file is a busy one, which makes naming its conflict the harder.
        numbers = [0 if pick.random() < 0.1 else pick.randrange(PATCHES, FILES) for _ in range(3)]
        return {n: edited(state, n, 50, f"int noise = {pick.random()};")[n] for n in numbers}

    history.commit("pin", files)
    for _ in range(COMMITS - BEHIND - 1):
        history.commit("pin", noise(files))
    patched = dict(files)
    for number in range(PATCHES):
        history.commit("stack", edited(patched, number, 30, "int fixed;"), "pin" if number == 0 else "")
    events = [(n, 5, "int two;\nint lines;") for n in range(1, 11)] + [
        (n, 28, "int near;") for n in range(11, 21)
    ]
    events += [(n, 30, "int fixed;") for n in (21, 22)]
    for branch, extra in (("main", []), ("broken", [(0, 30, "int reworded;")])):
        state, due = dict(files), dict(zip(range(20, BEHIND, 40), events + extra, strict=False))
        for step in range(BEHIND):
            changed = edited(state, *due[step]) if step in due else noise(state)
            history.commit(branch, changed, "pin" if step == 0 else "")
    git(upstream.parent, "init", "--bare", "--initial-branch=main", upstream)
    git(upstream, "config", "uploadpack.allowFilter", "true")
    git(upstream, "fast-import", stdin="".join(history.script).encode())
    git(upstream, "repack", "-adf")


def new_project(folder: Path, upstream: Path) -> tuple[Path, float]:
    """A project with a cache of its own, and the time of its first sync."""
    project = Path(tempfile.mkdtemp(dir=folder))
    os.environ["XDG_CACHE_HOME"] = str(project / "cache")
    manifest = f'[source.up]\ngit = "{upstream.as_uri()}"\ntrack = "main"\npatches = "patches"\n'
    (project / "drywarp.toml").write_text(manifest)
    git(upstream, "format-patch", "pin..stack", "-o", project / "patches")
    return project, seconds(lambda: source(project, "sync", "--to", "pin"))


def settle(project: Path) -> None:
    """Git reads again each file that is as new as its index, so both sides get to refresh theirs."""
    time.sleep(1.1)
    source(project, "sync")
    git(project / ".drywarp/sources/up", "status")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    os.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    times: dict[str, list[float]] = {}

    def measure(name: str, action: Callable[[], object]) -> None:
        times.setdefault(name, []).append(seconds(action))

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        upstream, clone = folder / "upstream.git", folder / "clone"
        generate(upstream)
        measure("git clone", lambda: git(folder, "clone", "--branch=stack", upstream.as_uri(), clone))
        for _ in range(rounds):
            project, first = new_project(folder, upstream)
            times.setdefault("first sync", []).append(first)
            git(clone, "reset", "--hard", "origin/stack")
            settle(project)
            git(clone, "status")
            for _ in range(7):
                measure("idle sync", lambda p=project: source(p, "sync"))
                measure("git status", lambda: git(clone, "status"))
                measure("python -c pass", lambda: subprocess.run([sys.executable, "-c", "pass"], check=True))
            measure("bump", lambda p=project: source(p, "bump"))
            measure("git rebase", lambda: git(clone, "rebase", "origin/main"))
            trees = {
                git(each, "rev-parse", "HEAD^{tree}") for each in (clone, project / ".drywarp/sources/up")
            }
            assert len(trees) == 1
            shutil.rmtree(project)
        commands = name_a_conflict(new_project(folder, upstream)[0], upstream, measure)

    median = {name: statistics.median(values) for name, values in times.items()}
    for name, values in times.items():
        print(
            f"{name:16} {median[name]:7.3f} s  (from {min(values):.3f} to {max(values):.3f}, {len(values)} runs)"
        )
    ratio = median["bump"] / median["git rebase"]
    checkouts = sum(
        commands[name] for name in ("read-tree", "checkout", "checkout-index", "reset", "worktree")
    )
    print(f"an idle sync takes {median['idle sync']:.3f} s; the target is under {MOST_IDLE_SECONDS} s")
    print(f"a bump takes {ratio:.2f} times a rebase; the target is at most {MOST_TIMES_REBASE}")
    print(
        f"naming a conflict in {BEHIND:,} commits takes {commands['merge-tree']} merges and {checkouts} checkouts"
    )
    return int(median["idle sync"] >= MOST_IDLE_SECONDS or ratio > MOST_TIMES_REBASE or checkouts > 0)


def name_a_conflict(project: Path, upstream: Path, measure: Callable[..., None]) -> Counter[str]:
    """Returns how often each git command ran. A dry run leaves out the one checkout to resolve it in."""
    arguments = ("bump", "--to", "broken", "--dry-run")
    measure("naming a conflict", lambda: source(project, *arguments, expect=1))
    spy = project / "bin/git"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$1" >> "{project}/commands"\nexec "{shutil.which("git")}" "$@"\n')
    spy.chmod(0o755)
    report = source(project, *arguments, expect=1, PATH=f"{spy.parent}:{os.environ['PATH']}")
    assert report["patches"][0]["upstream_commit"] == git(
        upstream, "log", "--format=%H", "-Sreworded", "broken"
    )
    return Counter((project / "commands").read_text().split())


if __name__ == "__main__":
    sys.exit(main())
