import os
import random
import subprocess
from pathlib import PurePosixPath

import pytest

from drywarp.plan.patterns import PathIndex, reaches_into, ref_pattern

NAMES = ["a", "ab", "a.md", "b.cu", "docs", "é 测", "a\nb", "a.md\n", "#a", "[a]"]
PIECES = ["a", "ab", "*", "**", "*.md", "*.cu", "docs", "a*", "?b", "[ab]", "é 测", r"\#a", r"\[a]"]


def git_matches(folder, patterns, paths):
    (folder / ".gitignore").write_text("\n".join(patterns))
    command = ["git", "check-ignore", "--no-index", "-z", "--stdin"]
    done = subprocess.run(
        command, cwd=folder, input="\0".join(paths).encode(), capture_output=True, check=False
    )
    return sorted(os.fsdecode(done.stdout).split("\0")[:-1])


def test_patterns_match_what_git_matches(tmp_path):
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    chance = random.Random(6)
    paths = sorted({"/".join(chance.choices(NAMES, k=chance.randint(1, 4))) for _ in range(400)})
    index, matched = PathIndex(paths), 0
    for _ in range(300):
        patterns = tuple(
            ("!" if number and chance.random() < 0.4 else "")
            + chance.choice(["", "", "/"])
            + "/".join(chance.choices(PIECES, k=chance.randint(1, 3)))
            + chance.choice(["", "", "", "/"])
            for number in range(chance.randint(1, 3))
        )
        expected = git_matches(tmp_path, patterns, paths)
        found = index.matching(patterns)
        if any(pattern.startswith("!") for pattern in patterns):
            # Git cannot take a file back out of a folder that matched. Here `!` does what it says.
            undone = git_matches(tmp_path, [each[1:] for each in patterns if each.startswith("!")], paths)
            assert set(expected) - set(undone) <= set(found) <= set(expected), patterns
        else:
            assert found == expected, patterns
        for folder in {str(folder) for path in found for folder in PurePosixPath(path).parents[:-1]}:
            assert reaches_into(patterns, folder), (patterns, folder)
        matched += bool(expected)
    assert matched > 200


@pytest.mark.parametrize(
    ("patterns", "picked", "left"),
    [
        (["omp/*"], ["omp/a"], ["omp", "omp/a/b", "x/omp/a", "ompx/a"]),
        (["omp/**", "!omp/keep"], ["omp/a/b"], ["omp/keep"]),
        (["v[0-9]+.x"], ["v12.x"], ["v.x", "v1ax"]),
    ],
)
def test_branch_patterns(patterns, picked, left):
    assert [name for name in (*picked, *left) if ref_pattern(name, patterns)] == picked
