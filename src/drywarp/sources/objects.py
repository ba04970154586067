"""Trees and commits as plain values, read and written without a work tree or a full index."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Final, NamedTuple

from drywarp.sources.patch import Authorship
from drywarp.system.git import IDENTITY, Git

SUBMODULE_MODE: Final = "160000"
PIN_REF: Final = "drywarp/pin"  # in a tree: the upstream commit under the patches


class Entry(NamedTuple):
    mode: str
    id: str


class Change(NamedTuple):
    before: Entry | None
    after: Entry | None


Changes = dict[str, Change]  # by path


def list_files(git: Git, commit: str) -> dict[str, Entry]:
    rows = (row.partition("\t") for row in git.fields("ls-tree", "-r", "-z", commit))
    return {path: Entry(facts[:6], facts[-40:]) for facts, _, path in rows}


def changes_between(git: Git, trees: Sequence[str]) -> list[Changes]:
    """What changes from each tree to the next."""
    request = "".join(f"{before} {after}\n" for before, after in pairwise(trees))
    raw = os.fsdecode(git.output("diff-tree", "--stdin", "-r", "-z", stdin=request.encode()))
    steps: list[Changes] = []
    for match in re.finditer(r"\w{40} \w{40}\n|:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]*)\0", raw):
        if match[5] is None:
            steps.append({})
        else:
            before, after = (Entry(match[n], match[n + 2]) if int(match[n]) else None for n in (1, 2))
            steps[-1][match[5]] = Change(before, after)
    return steps


def trees_of(git: Git, commits: Iterable[str]) -> list[str]:
    return git.text("rev-parse", *(f"{commit}^{{tree}}" for commit in commits)).split()


def write_commits(git: Git, parent: str, steps: Sequence[tuple[Authorship, Changes]], ref: str) -> list[str]:
    """A line of commits on `parent`, whose ids depend on nothing else."""
    if not steps:
        return []
    when = git.text("rev-list", "--no-commit-header", "--format=%ct", "--max-count=1", parent) or "0"
    script = [f"reset {ref}\nfrom {parent}\n".encode()]
    for mark, (author, changes) in enumerate(steps, 1):
        message = author.message.encode(errors="replace")
        header = (
            f"commit {ref}\nmark :{mark}\nauthor {author.name} <{author.address}> {author.date}\n"
            f"committer {IDENTITY[0]} <{IDENTITY[1]}> {when} +0000\ndata {len(message)}\n"
        )
        script += [header.encode(errors="replace"), message, b"\n"]
        # Removals go first, since a folder may take the place of a file.
        for path, (_, after) in sorted(changes.items(), key=lambda item: item[1].after is not None):
            verb = f"M {after.mode} {after.id}" if after else "D"
            script.append(os.fsencode(f"{verb} {quoted(path)}\n"))
        script.append(f"\nget-mark :{mark}\n".encode())
    options = ("--quiet", "--force", "--done", "--date-format=raw-permissive")
    return git.text("fast-import", *options, stdin=b"".join([*script, b"done\n"])).split()


def copy_commits(tree: Git, commit: str, store: Git) -> None:
    """Gives the store what a person committed in one of its trees."""
    request = f"{commit}\n^refs/{PIN_REF}\n".encode()
    store.output("unpack-objects", stdin=tree.output("pack-objects", "--revs", "--stdout", stdin=request))


def index_info(entries: Mapping[str, Entry | None]) -> bytes:
    """Input for `git update-index -z --index-info`."""
    gone = Entry("0", "0" * 40)
    return os.fsencode("".join(f"{' '.join(entry or gone)}\t{path}\0" for path, entry in entries.items()))


def nul_list(paths: Iterable[str]) -> bytes:
    """Input for a command that is given `-z --stdin`."""
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def quoted(path: str) -> str:
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def folders_above(path: str) -> list[str]:
    return [path[: slash.start()] for slash in re.finditer("/", path)]
