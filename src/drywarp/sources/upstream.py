"""A remote repository, and its partial clone in the cache that all projects share.

The clone holds commits and trees. Files are fetched in one batch for each commit that needs them.
Its URL is never stored, since it may hold credentials, and so git cannot fetch behind our back.
"""

import hashlib
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from drywarp.manifest.lock import FULL_COMMIT
from drywarp.results.findings import Detail, Kind
from drywarp.sources.address import checked_ref, redact
from drywarp.sources.exclusive import exclusive
from drywarp.sources.failure import SourceFailure
from drywarp.system.errors import DrywarpError
from drywarp.system.folders import remove_tree
from drywarp.system.git import Git, Settings, clear_stale_locks, complaint, create_repository

_REMOTE: Final = "drywarp"
_FETCH: Final = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
_NO_FILES: Final = "--filter=blob:none"
_NO_SUCH_OBJECT: Final = re.compile("not our ref|unadvertised object|couldn't find remote ref|bad object")
_ABBREVIATED: Final = re.compile("[0-9a-fA-F]{4,39}")
_PULL_REQUEST: Final = re.compile(r"(?:#|(?:refs/)?pull/)(\d+)")


class NoSuchRefError(DrywarpError):
    pass


class Upstream:
    def __init__(self, url: str, spare_cache: Path, *, trusted: bool = True) -> None:
        """`spare_cache` serves if the user's is read-only. A URL that a remote gave is not `trusted`."""
        self.url, self.shown_url = url, redact(url)
        self.spare_cache = spare_cache
        name = re.sub(r"[^\w.-]", "", self.shown_url.rstrip("/").rpartition("/")[2])[:40]
        digest = hashlib.sha256(os.fsencode(self.shown_url)).hexdigest()[:16]
        self.folder = _cache_folder(spare_cache) / f"{digest}-{name}"
        self.git = Git.bare(self.folder)
        remote = {"url": url, "promisor": "true", "partialCloneFilter": "blob:none"}
        self._online = self.git.using(
            Settings.SAFE,
            {f"remote.{_REMOTE}.{key}": value for key, value in remote.items()}
            | {"fetch.prune": "false", "fetch.writeCommitGraph": "false"},
            **({} if trusted else {"GIT_PROTOCOL_FROM_USER": "0"}),
        )

    def resolve(self, ref: str, *, prefer_branch: bool = False) -> str:
        """The commit that a branch, tag, pull request or commit id names now, with its history fetched."""
        if FULL_COMMIT.fullmatch(ref):
            wanted: str | None = ref.lower()
        else:
            number = _PULL_REQUEST.fullmatch(ref)
            name = f"refs/pull/{number[1]}/head" if number else checked_ref(ref)
            wanted = self._look_up(name, prefer_branch)
        if wanted is None and _ABBREVIATED.fullmatch(ref):
            with self._writing():
                self._fetch_every_ref()
            wanted = self.git.commit_id(ref)
        if commit := wanted and self._fetch_commit(wanted):
            return commit
        raise NoSuchRefError(
            f'{self.shown_url} has no branch, tag or commit "{ref}"',
            hint=f"`git ls-remote {self.shown_url}` lists its refs",
        )

    def fetch(self, commit: str) -> None:
        """Brings the commit, its history and its files into the cache. Needs no network the second time."""
        if self.receipt(commit).exists():
            return
        self.fetch_history(commit)
        self._fetch_files([commit], "--no-walk")
        self.receipt(commit).parent.mkdir(exist_ok=True)
        self.receipt(commit).touch()

    def fetch_history(self, commit: str) -> None:
        if self._fetch_commit(commit) != commit:
            raise SourceFailure(
                Kind.STEP_FAILED,
                f"the pinned commit {commit} is not in {self.shown_url}",
                fix="if a force-push removed it, point `git` at a fork that has it, or delete the pin from "
                "drywarp.lock and run `drywarp source sync --to REF`",
                about="lost pin",
            )

    def fetch_between(self, one: str, other: str) -> None:
        """The files of each commit that only one of the two has, and of those that these start from."""
        span = f"{one}...{other}"
        edges = [line[1:] for line in self.git.text("rev-list", "--boundary", span).split() if line[0] == "-"]
        self._fetch_files(edges, "--no-walk")
        self._fetch_files([span])

    def receipt(self, commit: str) -> Path:
        """A file that exists once `fetch` has succeeded, and goes when the cache is cleared."""
        return self.folder / "fetched" / commit

    def incarnation(self) -> str:
        """Differs each time that the cache is cleared and filled again."""
        head = self.folder / "HEAD"
        return f"{self.folder} {head.stat().st_mtime_ns if head.exists() else ''}"

    def date(self, commit: str) -> str:
        seconds = self.git.text("rev-list", "--no-commit-header", "--format=%ct", "--max-count=1", commit)
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(int(seconds or 0)))

    def describe(self, commit: str) -> str:
        said = self.git.output("rev-list", "--no-commit-header", "--format=%s", "--max-count=1", commit)
        return f'{commit} ("{said.decode(errors="replace").strip()}")'

    def count(self, since: str, until: str) -> int | None:
        """None if one of them is gone from the remote."""
        done = self.git.attempt("rev-list", "--count", f"{since}..{until}", "--")
        return None if done.returncode else int(done.stdout)

    def _fetch_files(self, revisions: list[str], *options: str) -> None:
        with self._writing():
            missing = ("rev-list", "--objects", "--missing=print", "--quiet", *options, "--stdin")
            listing = self.git.output(*missing, stdin="".join(f"{each}\n" for each in revisions).encode())
            if not listing:
                return
            # The server must not think that having a commit means having its files.
            blind = self._online.using(Settings.SAFE, {"fetch.negotiationAlgorithm": "noop"})
            done = blind.attempt(*_FETCH, _NO_FILES, "--stdin", _REMOTE, stdin=listing.replace(b"?", b""))
            if done.returncode and _NO_SUCH_OBJECT.search(complaint(done)):  # it serves whole refs only
                done = self._online.attempt(
                    *_FETCH, "--refetch", "--no-filter", _REMOTE, "+refs/*:refs/all/*"
                )
            self._require(done)

    def _look_up(self, ref: str, prefer_branch: bool) -> str | None:
        kinds = ("heads", "tags") if prefer_branch else ("tags", "heads")  # git puts a tag first
        names = (ref, f"refs/{ref}", *(f"refs/{kind}/{ref}" for kind in kinds))
        with self._writing():
            done = self._online.attempt("ls-remote", _REMOTE, *names)
        self._require(done)
        ids = {line[41:]: line[:40] for line in os.fsdecode(done.stdout).splitlines()}
        return next((ids[name] for name in names if name in ids), None)

    def _fetch_commit(self, wanted: str) -> str | None:
        """The commit that an id stands for (an annotated tag's id is no commit), if the remote has it."""
        ref = f"refs/drywarp/{wanted}"  # written last, so it proves that the history is whole
        with self._writing():
            if commit := self.git.commit_id(ref):
                return commit
            if not self._has_history(wanted):
                done = self._online.attempt(*_FETCH, _NO_FILES, _REMOTE, wanted)
                if done.returncode and _NO_SUCH_OBJECT.search(complaint(done)):
                    self._fetch_every_ref()  # an old server gives out only what a ref points at
                else:
                    self._require(done)
                if not self._has_history(wanted):
                    return None
            self.git.output("update-ref", ref, wanted)
            return self.git.commit_id(ref)

    def _has_history(self, wanted: str) -> bool:
        walk = self.git.attempt("rev-list", "--quiet", f"{wanted}^{{commit}}", "--not", "--all", "--")
        return walk.returncode == 0

    def _fetch_every_ref(self) -> None:
        refspecs = (f"+refs/{kind}/*:refs/all/{kind}/*" for kind in ("heads", "tags"))
        self._require(self._online.attempt(*_FETCH, "--prune", _NO_FILES, _REMOTE, *refspecs))

    def _require(self, done: subprocess.CompletedProcess[bytes]) -> None:
        if done.returncode:
            raise SourceFailure(
                Kind.STEP_FAILED,
                f"cannot fetch from {self.shown_url}, an infrastructure failure",
                fix="check the URL, the network and git's credentials, then run again",
                about="fetch",
                details=(Detail("first error", redact(complaint(done))), Detail("cause", "infrastructure")),
            )

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with exclusive(self.folder.with_name(f"{self.folder.name}.lock")):
            if not (self.folder / "HEAD").exists():
                draft = self.folder.with_name(f"{self.folder.name}.new")
                for leftover in (draft, self.folder):
                    remove_tree(leftover)
                create_repository(draft, bare=True)
                draft.rename(self.folder)
            clear_stale_locks(self.folder)
            yield


def _cache_folder(spare: Path) -> Path:
    import platformdirs

    folder = platformdirs.user_cache_path("drywarp").absolute() / "git"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return spare
    return folder if os.access(folder, os.W_OK) else spare
