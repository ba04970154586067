"""Writes the difference between two trees as a patch file, the same on every machine."""

import re
from typing import Final

from drywarp.results.findings import Kind
from drywarp.sources.apply import SpareIndex
from drywarp.sources.failure import SourceFailure
from drywarp.sources.mail import write_header
from drywarp.sources.objects import Changes
from drywarp.sources.patch import Authorship, Patch
from drywarp.system.git import Git

_DIFF: Final = ("diff-tree", "-r", "--find-renames")
_STAT_LINE: Final = re.compile(
    rb"^ (?:.* \| +(?:\d+|Bin)\b|\d+ files? changed|(?:create|delete) mode |mode change |rename |copy ).*\n",
    re.M,
)


def with_new_diff(git: Git, patch: Patch, before: str, after: str) -> Patch:
    """The header stays as it was written, except for its count of changed lines."""
    first, *later = patch.preambles
    message, rule, notes = _split(first)
    for preamble in later:  # one file is one patch, so the other mails' words join the first's
        message += b"\n" + re.sub(rb"(?m)^(?=.)", b"    ", _split(preamble)[0])
    rest, stat_lines = _STAT_LINE.subn(b"", notes)
    if stat_lines:
        notes = (rest.rstrip() + b"\n\n" if rest.strip() else b"") + _stat(git, before, after)
    return patch.holding(message + rule + notes + _diff(git, before, after, patch.strip))


def with_new_header(git: Git, patch: Patch, authorship: Authorship, before: str, after: str) -> Patch:
    header = write_header(authorship) + _stat(git, before, after)
    return patch.holding(header + _diff(git, before, after, patch.strip))


def require_faithful(index: SpareIndex, patch: Patch, changes: Changes) -> None:
    """No patch is written that would not give back what it was made from."""
    if not index.gives(patch, changes):
        raise SourceFailure(
            Kind.PATCH_CONFLICT,
            f"{patch.name or 'a new patch'} cannot be written so that it applies as it should",
            fix="see whether its message quotes a diff, or its line in `series` has an unusual -p",
            about=patch.name,
        )


def _split(preamble: bytes) -> tuple[bytes, bytes, bytes]:
    match = re.fullmatch(rb"(?sm)(.*)(^---\r?\n)(.*)", preamble)
    return (match[1], match[2], match[3]) if match else (preamble, b"", b"")


def _stat(git: Git, before: str, after: str) -> bytes:
    return git.output(*_DIFF, "--stat=72", "--summary", before, after) + b"\n"


def _diff(git: Git, before: str, after: str, strip: int) -> bytes:
    prefixes = (f"--src-prefix={'a/' * strip}", f"--dst-prefix={'b/' * strip}")
    # The length of an abbreviated id would depend on what else is in the cache.
    return git.output(*_DIFF, "--patch", "--binary", "--full-index", *prefixes, before, after)
