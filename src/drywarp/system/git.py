"""Runs git on one repository, whatever the caller's environment and settings say."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import Final, Self

import msgspec

from drywarp.system.errors import DrywarpError, MissingToolError
from drywarp.system.space import lacks_space

# These outrank `git -C`, and are set inside every git hook.
LOCATING_VARIABLES: Final = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "COMMON_DIR", "INDEX_FILE", "NAMESPACE", "PREFIX", "IMPLICIT_WORK_TREE"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH"),
        *("SHALLOW_FILE", "GRAFT_FILE", "REPLACE_REF_BASE", "CONFIG"),
    )
)
IDENTITY: Final = ("drywarp", "drywarp@localhost")
_ONLINE: Final = ("fetch", "ls-remote")

# What would change a file's bytes, hide an edit, or start other programs. Credentials, proxies,
# `insteadOf` and filters such as LFS are left to the user.
_FIXED_SETTINGS: Final = {
    "core.autocrlf": "false",
    "core.eol": "lf",
    "core.safecrlf": "false",
    "core.attributesFile": os.devnull,
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.ignoreStat": "false",
    "core.checkStat": "default",
    "core.trustCtime": "true",
    "core.sparseCheckout": "false",
    "core.splitIndex": "false",
    "submodule.recurse": "false",
    "rerere.enabled": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}


class Settings(Enum):
    """How much of the user's git configuration a call sees."""

    NONE = auto()  # for patches, merges and exports, which must come out the same for everyone
    SAFE = auto()  # for fetching and checking out: all but `_FIXED_SETTINGS`
    ALL = auto()  # in the user's own repository


class GitError(DrywarpError):
    """Git failed where nothing in the user's project explains it, as on a full disk."""

    exit_code = 3


class Git(msgspec.Struct, frozen=True, kw_only=True):
    folder: Path  # where git runs
    git_dir: Path | None = None  # None lets git look for the repository, from `folder` upwards
    settings: Settings = Settings.NONE
    config: Mapping[str, str] = {}  # passed in the environment, so that no process list shows it
    env: Mapping[str, str] = {}

    @classmethod
    def bare(cls, git_dir: Path) -> Self:
        return cls(folder=git_dir, git_dir=git_dir)

    def using(self, settings: Settings, config: Mapping[str, str] = {}, **env: str) -> Self:
        return msgspec.structs.replace(
            self, settings=settings, config={**self.config, **config}, env={**self.env, **env}
        )

    def with_index(self, index: Path) -> Self:
        return self.using(self.settings, GIT_INDEX_FILE=str(index))

    def attempt(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        """Runs a command that may fail. It raises if the machine is at fault, since that answers no question."""
        unattended = _is_unattended()
        # ssh asks on the controlling terminal, whatever standard input is, so it must have none.
        detached = unattended and arguments[0] in _ONLINE
        try:
            process = subprocess.Popen(
                ["git", *arguments],
                cwd=self.folder,
                env=self._environment(unattended),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=detached,
            )
        except FileNotFoundError as error:
            if error.filename != "git":
                raise
            raise MissingToolError("git is not installed", hint="install git 2.38 or newer") from error
        with process:
            try:
                stdout, stderr = process.communicate(stdin)
            except BaseException:  # on SIGTERM, git removes its own lock files
                with suppress(ProcessLookupError):
                    (os.killpg if detached else os.kill)(process.pid, signal.SIGTERM)
                raise
        done = subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
        # What a remote says may quote its URL, so the caller reports that.
        is_ours = self.settings is not Settings.ALL and arguments[0] not in _ONLINE
        if is_ours and (done.returncode < 0 or (done.returncode and lacks_space(os.fsdecode(stderr)))):
            raise self.failure(done)
        return done

    def output(self, *arguments: str, stdin: bytes = b"") -> bytes:
        done = self.attempt(*arguments, stdin=stdin)
        if done.returncode:
            raise self.failure(done)
        return done.stdout

    def text(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.output(*arguments, stdin=stdin)).rstrip("\n")

    def fields(self, *arguments: str, stdin: bytes = b"") -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.output(*arguments, stdin=stdin)).split("\0")[:-1]

    def commit_id(self, revision: str) -> str | None:
        done = self.attempt("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        return None if done.returncode else done.stdout.decode().strip()

    def failure(self, done: subprocess.CompletedProcess[bytes]) -> GitError:
        return GitError(
            f"git {done.args[1]} failed in {self.folder}: {complaint(done)}",
            hint="check the free space and the permissions there, and that git is 2.38 or newer",
        )

    def _environment(self, unattended: bool) -> dict[str, str]:
        if self.settings is Settings.NONE:
            env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
            env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
            env |= {name: os.environ[name] for name in ("GIT_EXEC_PATH",) if name in os.environ}
            for role in ("AUTHOR", "COMMITTER"):
                env[f"GIT_{role}_NAME"], env[f"GIT_{role}_EMAIL"] = IDENTITY
        else:
            env = {name: value for name, value in os.environ.items() if name not in LOCATING_VARIABLES}
        if unattended:
            env.pop("SSH_ASKPASS", None)
            env |= {"GIT_TERMINAL_PROMPT": "0", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
            env = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "600"} | env
        if self.git_dir:
            env["GIT_DIR"] = str(self.git_dir)
            if self.git_dir != self.folder:
                env["GIT_WORK_TREE"] = str(self.folder)
        config = self.config if self.settings is Settings.ALL else {**_FIXED_SETTINGS, **self.config}
        first = int(count) if (count := env.get("GIT_CONFIG_COUNT", "")).isdecimal() else 0
        for number, (key, value) in enumerate(config.items(), first):
            env[f"GIT_CONFIG_KEY_{number}"], env[f"GIT_CONFIG_VALUE_{number}"] = key, value
        # Callers read git's messages, so they must be in English.
        return env | {"GIT_CONFIG_COUNT": str(first + len(config)), "LANGUAGE": "C"} | dict(self.env)


def create_repository(folder: Path, *, bare: bool) -> None:
    """An empty repository with no hooks, whatever the user's template holds."""
    folder.mkdir(parents=True, exist_ok=True)
    Git(folder=folder).output("init", "--quiet", "--template=", *(["--bare"] if bare else []))


def clear_stale_locks(git_dir: Path) -> None:
    """Removes what a killed git left. Only for a caller that knows that no other git is at work there."""
    for pattern in ("*.lock", "drywarp/*.lock", "refs/**/*.lock"):
        for lock in git_dir.glob(pattern):
            lock.unlink(missing_ok=True)


def complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    """What a failed git said, less its advice."""
    lines = (done.stderr or done.stdout).decode(errors="replace").splitlines()
    said = (line.strip() for line in lines if line.strip() and not line.startswith(("hint:", "warning:")))
    return "\n".join(said) or f"exit status {done.returncode}"


def _is_unattended() -> bool:
    return bool(os.environ.get("CI")) or sys.stdin is None or not sys.stdin.isatty()
