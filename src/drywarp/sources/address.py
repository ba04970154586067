"""What a user may name as a remote, a ref or a path, and how a remote is shown without its secrets."""

import os
import re
from pathlib import Path
from typing import Final

from drywarp.system.errors import DrywarpError

# A token often stands alone where a user name would, except over SSH, where `git@` is no secret.
_CREDENTIALS: Final = re.compile(r"(?i)(?:(?<=ssh://)[^/\s:@]*:[^/\s]*@|(?<=://)(?<!ssh://)[^/\s]*@)")
_QUERY: Final = re.compile(r"(://[^\s?'\"]+)\?[^\s'\"]+")
_SCHEME: Final = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*(?=://|::)")
_SCP_HOST: Final = re.compile(r"[^/:]+:")
_DASHED_HOST: Final = re.compile(r"(?:[^/]*://)?(?:[^/@]*@)?\[?-")
_BAD_IN_REF: Final = re.compile(r"^[-+/]|[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(?:^|/)\.|[/.]$|^$")


def redact(text: str) -> str:
    """The text without the credentials of any URL in it."""
    return _QUERY.sub(r"\1", _CREDENTIALS.sub("", text))


def is_local(url: str) -> bool:
    return url.startswith("file://") or not (_SCHEME.match(url) or _SCP_HOST.match(url))


def checked_url(url: str, root: Path) -> str:
    """The URL as git should get it. A relative path counts from `root`."""
    if not url or _DASHED_HOST.match(url) or url.startswith(("ext::", "fd::")) or not url.isprintable():
        raise DrywarpError(
            f'"{redact(url)}" is refused as a git URL',
            hint="give an HTTPS, SSH or file:// URL, or a path; none may start with -",
        )
    if re.match(r"(?i)https?://[^/@\[]*:(?!\d*(?:/|$))[^/@]*/.*@|https?://[^/]*\s", url):
        # Git would take a part of the password for the host, and print it.
        raise DrywarpError("a git URL has / or a space in its password", hint="write them as %2F and %20")
    if is_local(url) and not url.startswith("file://") and (root / Path(url).expanduser()).exists():
        return os.path.normpath(root / Path(url).expanduser())
    return url  # a word that is no path may still mean something to `insteadOf`


def submodules_in(listing: bytes) -> list[dict[str, str]]:
    """The keys of each one, from what `git config -z --list` prints of .gitmodules."""
    sections: dict[str, dict[str, str]] = {}
    for key, _, value in (row.partition("\n") for row in os.fsdecode(listing).split("\0")):
        section, _, field = key.rpartition(".")
        sections.setdefault(section, {})[field] = value.rstrip("/") if field == "path" else value
    return [keys for keys in sections.values() if keys.get("path")]


def submodule_url(parent: str, url: str) -> str:
    """Resolves `./` and `../` against the superproject's URL, as git does."""
    if not url.startswith(("./", "../")):
        return url
    base = parent.rstrip("/")
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == "..":
            base = re.sub("/[^/]*$|(?<=:)[^/:]*$", "", base)
    return base + url if base.endswith(":") else f"{base}/{url}"


def checked_ref(ref: str) -> str:
    if _BAD_IN_REF.search(ref):
        raise DrywarpError(
            f'"{redact(ref)}" is refused as a ref',
            hint="name a branch, a tag, a commit or a pull request such as pull/123/head",
        )
    return ref


def path_inside(folder: Path, name: str, what: str) -> Path:
    """`folder / name`, unless it looks like an option or leads out of the folder, even through a link."""
    path = Path(os.path.normpath(folder / name))
    if name.startswith("-") or "\0" in name or not name:
        raise DrywarpError(f'{what} "{name}" is refused', hint="use a name that does not start with -")
    inside, real = Path(os.path.realpath(folder)), Path(os.path.realpath(path))
    if not real.is_relative_to(inside) or ".git" in real.relative_to(inside).parts:
        raise DrywarpError(f'{what} "{name}" is refused: it leaves {folder}', hint="keep it in that folder")
    return path
