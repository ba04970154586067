"""The upstreams that a repository pins, as submodules or in `KEY=commit` lines, and their patch folders."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Final

from msgspec.structs import replace

from drywarp.adopt.init.draft import Upstream, usable_name
from drywarp.adopt.init.survey import (
    MOST_SEARCHED,
    Survey,
    depth_in_borrowed,
    folder_of,
    is_aside,
    is_below,
    is_borrowed,
    words_of,
)
from drywarp.manifest.lock import FULL_COMMIT
from drywarp.plan.changes import answer
from drywarp.sources.address import checked_ref, checked_url, redact, submodule_url, submodules_in
from drywarp.sources.folder import SERIES
from drywarp.sources.mirror import MirrorLine
from drywarp.system.errors import DrywarpError

MODULES_NAME: Final = ".gitmodules"
_PIN_FILE: Final = re.compile(
    r"(?:.*/)?[^/.]+|.*\.(?:env|sh|bash|mk|cfg|conf|ini|properties|txt|(?:commit|version|pin|rev|dep)s?)",
    re.I,
)
_ASSIGNMENT: Final = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*[:?]?=[ \t]*["']?([^\s"'#;]+)""", re.M | re.ASCII
)
_OF_A_COMMIT: Final = frozenset(
    {"commit", "sha", "sha1", "rev", "revision", "ref", "hash", "pin", "tag", "version"}
)
_OF_A_URL: Final = frozenset({"url", "uri", "repo", "repository", "remote", "git", "upstream"})
_OF_A_SECRET: Final = frozenset({"token", "secret", "key", "password"})  # as long as a commit, and as random
_SCRIPTS: Final = (
    ".sh",
    ".bash",
    ".yml",
    ".yaml",
    ".mk",
    "Makefile",
    "Dockerfile",
    ".env",
    ".py",
    ".bzl",
    ".md",
)
_URL: Final = re.compile(
    r"(?:(?:https?|ssh|file)://|git@)[\w.@:/~%+-]+?\.git\b|https://git(?:hub|lab)\.com/[\w.-]+/[\w-]+"
    r"|(?<=repository: )[\w.-]+/[\w.-]+"  # as actions/checkout takes it
)


def upstreams(survey: Survey) -> tuple[list[Upstream], list[str]]:
    """With the patch folders that belong to none of them."""
    found: dict[str, Upstream] = {}
    for each in (*_submodules(survey), *_mirrors(survey)):
        name = usable_name(each.name, found)
        found[name] = replace(each, name=name, url=each.url and _usable_url(survey, each.url))
    folders = _patch_folders(survey)
    fits = sorted((_misfit(name, folder), name, folder) for name in found for folder in folders[:100])
    for (shared, _), name, folder in fits:
        if (
            (shared or (len(fits) == 1 and not _has_another_purpose(folder)))
            and folder in folders
            and not found[name].patches
        ):
            found[name] = replace(found[name], patches=folder)
            folders.remove(folder)
    return list(found.values()), folders


def _own_files(survey: Survey, depth: int) -> list[str]:
    """What describes an upstream is often kept near the top of third_party. What lies deeper is the upstream's."""
    return [*survey.files, *(path for path in survey.borrowed if depth_in_borrowed(path) <= depth)]


def _patch_folders(survey: Survey) -> list[str]:
    """A series file also speaks for the folders below it, and may list files of any name."""
    files = survey.existing(
        path for path in _own_files(survey, 2) if path.lower().endswith((".patch", ".diff", SERIES))
    )
    series = [folder_of(path) for path in files if posixpath.basename(path) == SERIES]
    folders = (
        next((each for each in series if is_below(path, each)), folder_of(path))
        for path in files
        if path.lower().endswith(".patch") or any(is_below(path, each) for each in series)
    )
    return list(dict.fromkeys(folders))


def _has_another_purpose(folder: str) -> bool:
    is_an_upstreams = is_borrowed(f"{folder}/") and depth_in_borrowed(f"{folder}/") > 1
    return is_an_upstreams or is_aside(f"{folder}/") or "debian" in words_of(folder)


def _misfit(name: str, folder: str) -> tuple[int, int]:
    """patches/rocm in the folder openxla fits rocm-xla best, and patches/upstream there fits xla."""
    shared = sum(word in (folder.lower() if word[2:] else words_of(folder)) for word in words_of(name))
    return -shared, len(words_of(name)) - shared


def _submodules(survey: Survey) -> Iterator[Upstream]:
    if not (text := survey.text(MODULES_NAME)):
        return
    entries = (
        each.partition("\t") for each in (answer(survey.git, "ls-files", "-z", "--stage") or "").split("\0")
    )
    commits = {path: about.split()[1] for about, _, path in entries if about.startswith("160000")}
    origin = answer(survey.git, "config", "remote.origin.url") or str(survey.root.resolve())
    listing = survey.git.attempt("config", "-z", "--no-includes", "--file=-", "--list", stdin=text.encode())
    for keys in submodules_in(listing.stdout):
        if (path := keys["path"]).isprintable() and keys.get("url"):
            yield Upstream(
                name=posixpath.basename(path),
                origin=f"the submodule {path}",
                url=submodule_url(origin, keys["url"]),
                commit=commits.get(path),
                track=_usable_ref(keys.get("branch", "")),
                checkout=path,
            )


def _mirrors(survey: Survey) -> Iterator[Upstream]:
    urls: list[str] | None = None
    for file in [path for path in _own_files(survey, 1) if _PIN_FILE.fullmatch(path)][:MOST_SEARCHED]:
        values = dict(_ASSIGNMENT.findall(survey.text(file)))
        for key in (key for key, value in values.items() if _is_pin(key, value, file)):
            if file.startswith("-") or MirrorLine(survey.root / file, key).value() != values[key]:
                continue
            stem = _stem(key) or words_of(posixpath.basename(folder_of(file)))[:1] or ["upstream"]
            beside = {
                frozenset(words_of(other)) - set(stem): value
                for other, value in values.items()
                if _stem(other) == _stem(key)
            }
            url = next(
                (value for words, value in beside.items() if words & _OF_A_URL and not words & _OF_A_COMMIT),
                None,
            )
            if url is None or "$" in url:
                urls = _urls_in_scripts(survey) if urls is None else urls
                url = _url_for(stem, urls)
            yield Upstream(
                name="-".join(stem),
                origin=f"{key} in {file}",
                url=url,
                commit=values[key].lower() if FULL_COMMIT.fullmatch(values[key]) else None,
                track=_usable_ref(beside.get(frozenset({"branch"}), "")),
                mirror=(file, key),
            )


def _is_pin(key: str, value: str, file: str) -> bool:
    words = set(words_of(key))
    if words & _OF_A_SECRET or not value.strip("0"):
        return False
    if FULL_COMMIT.fullmatch(value):
        return bool(words & _OF_A_COMMIT or re.search("commit|pin|rev", file.lower()))
    return "commit" in words and bool(re.fullmatch("[0-9a-fA-F]{7,39}", value))


def _stem(key: str) -> list[str]:
    return [word for word in words_of(key) if word not in {*_OF_A_COMMIT, *_OF_A_URL, "branch", "id"}]


def _urls_in_scripts(survey: Survey) -> list[str]:
    found = (
        url for path in survey.ending(*_SCRIPTS)[:MOST_SEARCHED] for url in _URL.findall(survey.text(path))
    )
    return list(dict.fromkeys(url if ":" in url else f"https://github.com/{url}.git" for url in found))


def _url_for(stem: Sequence[str], urls: Sequence[str]) -> str | None:
    """Only one whose owner and name hold every word: a fork must not be taken for its parent."""
    ends = {url: re.split("[/:]", redact(url).lower().removesuffix(".git"))[-2:] for url in urls}
    fitting = [
        url
        for url, (owner, name) in ends.items()
        if not set(stem).isdisjoint(words_of(name)) and all(word in f"{owner}/{name}" for word in stem)
    ]
    return max(
        fitting, key=lambda url: sum(word in part for word in stem for part in ends[url]), default=None
    )


def _usable_url(survey: Survey, url: str) -> str | None:
    """Without credentials, since the manifest is committed."""
    try:
        checked_url(url, survey.root)
    except DrywarpError:
        return None
    return redact(url)


def _usable_ref(ref: str) -> str | None:
    try:
        return None if "$" in ref else checked_ref(ref)
    except DrywarpError:
        return None
