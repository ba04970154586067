"""Reads the examples out of the manual."""

import os
import re

GIT = {
    **{f"GIT_{who}_{what}": value for who in ("AUTHOR", "COMMITTER") for what, value in
       (("NAME", "Test"), ("EMAIL", "test@localhost"), ("DATE", "2026-01-01T00:00Z"))},
    "GIT_CONFIG_GLOBAL": os.devnull,
}  # fmt: skip


def blocks(page):
    """The name, language and text of each block. It has a name if it follows a line such as "`k.hip`:"."""
    return re.findall(r"^(?:`([\w./-]+)`:\n\n)?```(\w+)\n(.*?)^```", page, re.M | re.S)


def commands(console):
    """Each command of a console block, with what it prints."""
    return [tuple(each.split("\n", 1)) for each in re.split(r"^\$ ", console, flags=re.M)[1:]]
