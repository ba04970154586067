"""`drywarp plan` on 200 components and 10 targets, beside the `git diff` that lists the same change."""

import json
import os
import random
import subprocess
import tempfile
from pathlib import Path

from benchmarks.measure import DRYWARP, best_of, measure, verdict

COMPONENTS, TARGETS, PATHS = 200, 10, 20_000
IGNORE = ["**/*.md", "**/*.rst", "!projects/*/LICENSE.md", "docs/**", "projects/*/docs/**"]


def manifest() -> str:
    """No rows, so that there are as many jobs as there can be. Each component needs up to three others."""
    chance = random.Random(0)
    lines = [f"plan.ignore = {json.dumps(IGNORE)}"]
    lines += [f'target.t{number} = {{ backend = "hip", arch = "gfx942" }}' for number in range(TARGETS)]
    for number in range(COMPONENTS):
        needs = json.dumps([f"c{need}" for need in chance.sample(range(number), min(number, 3))])
        paths = json.dumps([f"projects/c{number}/**", f"**/c{number}.cmake"])
        lines.append(f'component.c{number} = {{ paths = {paths}, needs = {needs}, steps.run = "true" }}')
        if number % 10 == 0:
            lines.append(f'check.k{number} = {{ component = "c{number}", steps.run = "true" }}')
    return "\n".join(lines)


def repository(folder: Path, count: int) -> None:
    """A branch that adds `count` files, checked out."""

    def commit(branch: str, files: dict[str, str], parent: str = "") -> str:
        entries = (f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items())
        return f"commit refs/heads/{branch}\ncommitter b <b@localhost> 0 +0000\ndata 0\n{parent}{''.join(entries)}"

    start = {"drywarp.toml": manifest(), **{f"cmake/c{number}.cmake": "" for number in range(COMPONENTS)}}
    suffixes = (".cpp", ".hip", ".hpp", ".md")
    added = (
        f"projects/c{n % COMPONENTS}/library/src/part{n % 7}/file{n}{suffixes[n // COMPONENTS % 4]}"
        for n in range(count)
    )
    stream = commit("main", start) + commit("topic", dict.fromkeys(added, ""), "from refs/heads/main\n")
    subprocess.run(["git", "init", "-q", "-b", "none", folder], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=stream.encode(), check=True)
    subprocess.run(["git", "switch", "-q", "topic"], cwd=folder, check=True)
    subprocess.run(["sh", "-c", "sleep 1; git update-index -q --really-refresh"], cwd=folder, check=True)


def timed(count: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        repository(Path(folder), count)
        command = (DRYWARP, "-C", folder, "plan", "--base", "main", "--json")
        plan = json.loads(measure(*command, keep_output=True).output)
        assert len(plan["jobs"]) == (COMPONENTS + COMPONENTS // 10) * TARGETS
        assert not plan["notes"]  # each path found its owner, with no short cut to "everything"
        before = sum(os.times()[2:4])
        ours = best_of(7, *command)
        cpu = (sum(os.times()[2:4]) - before) / 7
        peer = best_of(7, "git", "-C", folder, "diff", "--name-only", "--no-renames", "main")
    print(
        f"{count:,} paths, {len(plan['jobs']):,} jobs: {ours:.2f} s, {ours / peer:.1f} times git diff's {peer:.2f} s"
    )
    print(f"  {cpu:.2f} s of CPU time, git's included")
    return ours


if __name__ == "__main__":
    small, large = timed(PATHS), timed(10 * PATHS)
    print(f"under 1 s: {verdict(small < 1)}")
    print(
        f"ten times the paths take {large / small:.1f} times as long; at most 10: {verdict(large <= 10 * small)}"
    )
