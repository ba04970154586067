"""The event that started a GitHub Actions run."""

import json
import os
from pathlib import Path
from typing import Final

import msgspec

from drywarp.system.errors import DrywarpError
from drywarp.system.files import read_text

_NO_BASE: Final = "the event names no base"


class PullRequest(msgspec.Struct, frozen=True, kw_only=True):
    title: str = ""
    body: str = ""
    author: str = ""
    draft: bool = False


class Event(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    base: str | None = None  # what to compare with
    no_base: str = ""  # or why there is nothing
    head: str | None = None  # what the checkout must hold
    branch: str | None = None
    tag: str | None = None
    labels: tuple[str, ...] = ()
    pull_request: PullRequest | None = None


class _Part(msgspec.Struct):
    """A commit, a label or a user."""

    sha: str | None = None
    ref: str | None = None
    name: str = ""
    login: str = ""


class _Pull(msgspec.Struct):
    base: _Part | None = None
    head: _Part | None = None
    user: _Part | None = None
    labels: list[_Part] | None = None
    title: str | None = None
    body: str | None = None
    draft: bool | None = None


class _Group(msgspec.Struct):
    base_sha: str | None = None
    head_sha: str | None = None


class _Payload(msgspec.Struct):
    pull_request: _Pull | None = None
    merge_group: _Group | None = None
    ref: str | None = None
    before: str | None = None
    after: str | None = None
    created: bool = False
    forced: bool = False
    schedule: str | None = None
    release: object = None


def read_event(path: Path | None = None) -> Event | None:
    """From `path`, or else from where a runner keeps it. None if there is neither."""
    name = None if path else os.environ.get("GITHUB_EVENT_NAME")
    if not (file := path or os.environ.get("GITHUB_EVENT_PATH")):
        return None
    try:  # msgspec's own parser refuses the half characters that a cut title can end with
        payload = msgspec.convert(json.loads(read_text(Path(file))), _Payload)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        hint = "give the JSON file that GITHUB_EVENT_PATH names on a runner"
        raise DrywarpError(f"{file} is not a GitHub event: {error}", hint=hint) from error
    if payload.pull_request:
        return _pull_request(name or "pull_request", payload.pull_request)
    if group := payload.merge_group:  # a queue's own branch is made up, so no rule about branches applies
        return Event(name="merge_group", base=group.base_sha, no_base=_NO_BASE, head=group.head_sha)
    name = name or _guessed_name(payload)
    ref = payload.ref or os.environ.get("GITHUB_REF", "")
    tag = ref.removeprefix("refs/tags/") if ref.startswith("refs/tags/") else None
    no_base = _against_before(name, payload, tag)
    return Event(
        name=name,
        base=None if no_base else payload.before,
        no_base=no_base,
        head=payload.after,
        branch=None if tag else ref.removeprefix("refs/heads/") or None,
        tag=tag,
    )


def _guessed_name(payload: _Payload) -> str:
    """The file does not hold its event's name."""
    if payload.before is not None or payload.after is not None:
        return "push"
    return "schedule" if payload.schedule else "release" if payload.release else "workflow_dispatch"


def _pull_request(name: str, pull: _Pull) -> Event:
    base, head, user = (part or _Part() for part in (pull.base, pull.head, pull.user))
    return Event(
        name=name,
        base=base.sha or (base.ref and f"origin/{base.ref}"),
        no_base=_NO_BASE,
        head=head.sha,
        branch=head.ref,
        labels=tuple(label.name for label in pull.labels or ()),
        pull_request=PullRequest(
            title=pull.title or "", body=pull.body or "", author=user.login, draft=bool(pull.draft)
        ),
    )


def _against_before(name: str, payload: _Payload, tag: str | None) -> str:
    if name != "push":
        return f"a {name} run has no base"
    if tag:
        return "a tag has no base"
    if not payload.before:
        return _NO_BASE
    if payload.created or not payload.before.strip("0"):
        return "this is the first push of a new branch"
    return "this is a force push" if payload.forced else ""
