"""Random stacks on random upstream changes, judged by `git rebase` and `git apply`."""

import random

import pytest

from tests.sources.world import applied_by_git, files_in, git, write
from tests.support import sweeps


def random_change(pick, tag):
    def change(folder):
        name = pick.choice(sorted(name for name in files_in(folder) if name.endswith(".c")))
        lines = (folder / name).read_text().splitlines(keepends=True)
        place, action = pick.randrange(len(lines)), pick.random()
        if action < 0.15:
            return {name: None, f"{name[:-2]}-{tag}.c": "".join(lines)}
        lines[place : place + (action < 0.7)] = [f"{tag}\n"] * pick.randint(1, 2)
        return {name: "".join(lines)}

    return change


@pytest.mark.parametrize("seed", range(64 if sweeps.FULL else 5))
def test_bump_agrees_with_rebase(project, upstream, tmp_path, seed):
    pick = random.Random(seed)
    names = project.start(*((f"Patch {n}", random_change(pick, f"ours{n}")) for n in range(4)))
    oracle = tmp_path / "rebased"
    git(tmp_path, "clone", "--quiet", upstream.path, oracle)
    git(oracle, "am", *(project.patches / name for name in names))
    stack = git(oracle, "rev-parse", "HEAD")
    history = []
    for n in range(7):
        write(upstream.path, random_change(pick, f"theirs{n}")(upstream.path))
        history.append(upstream.commit(f"Upstream {n}"))
    git(oracle, "fetch", "--quiet")

    def stops_at(onto):
        """The number of the patch at which a rebase stops, if it does."""
        git(oracle, "rebase", "--abort", check=False)
        git(oracle, "rebase", onto, stack, check=False)
        stopped = git(oracle, "log", "-1", "--format=%s", "REBASE_HEAD", "--", check=False)
        return int(stopped.split()[1]) if git(oracle, "ls-files", "--unmerged") else None

    if (number := stops_at(history[-1])) is None:
        project.bump()
        patches = sorted(project.patches.iterdir())
        assert files_in(project.tree) == files_in(oracle)
        assert applied_by_git(upstream, "main", patches, tmp_path / "applied") == files_in(oracle)
    else:
        verdicts = project.bump(status="failed")
        assert [fate for fate, _ in verdicts].index("conflict") == number
        assert verdicts[number][1] == next(commit for commit in history if stops_at(commit) == number)
