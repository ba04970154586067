"""Refuses values that a workflow would not keep as text, or that GitHub would reject."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Final, NamedTuple

from drywarp.manifest.document import Where, spell
from drywarp.manifest.records import Manifest
from drywarp.system.errors import did_you_mean
from drywarp.system.text import printable

EVENTS: Final = (
    "pull_request",
    "merge_group",
    "push",
    "schedule",
    "workflow_dispatch",
    "workflow_call",
    "release",
)
_SCOPES: Final = (
    *("actions", "attestations", "checks", "contents", "deployments", "discussions", "id-token", "issues"),
    *("packages", "pages", "pull-requests", "security-events", "statuses"),
)
_CRON_RANGES: Final = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))
_CRON_NAMES: Final = "JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC|SUN|MON|TUE|WED|THU|FRI|SAT"


class _Form(NamedTuple):
    pattern: str
    hint: str


_TEXT: Final = _Form(r"(?!.*\$\{\{)[^\x00-\x1f\x7f-\x9f\u2028\u2029]+", "write one line, with no ${{ in it")
_FILTER: Final = _Form(r"!?[^\s~^:\x00-\x1f\x7f]+", "git allows no space, ~, ^ or : in a branch or a tag")
_SECRET: Final = _Form(r"[A-Za-z_][A-Za-z0-9_]*", "use letters, digits and _")
_ACTION: Final = _Form(
    r"\./[\w./ +-]*|[\w.-]+/[\w./-]+@[0-9a-f]{40}", 'write "./.github/actions/NAME", or "OWNER/REPO@COMMIT"'
)
_WORKFLOW: Final = _Form(
    r"\./\.github/workflows/[\w.+-]+\.ya?ml|[\w.-]+/[\w.-]+/\.github/workflows/[\w.+-]+\.ya?ml@[0-9a-f]{40}",
    'write "./.github/workflows/NAME.yml", or "OWNER/REPO/.github/workflows/NAME.yml@COMMIT"',
)
_WORD: Final = _Form(r"[A-Za-z0-9][A-Za-z0-9_.-]*", "use letters, digits and . _ -")


def check_values(manifest: Manifest) -> None:
    for where, values, form in _values(manifest):
        for value in [values] if isinstance(values, str) else values or ():
            if not re.fullmatch(form.pattern, value, re.DOTALL):
                message = f'{spell(where)} cannot go into a workflow: "{printable(value)}"'
                raise manifest.document.error(where, message, hint=form.hint)
    if not manifest.ci.runner:
        raise manifest.document.error(
            ("ci", "runner"), "[ci] runner is empty", hint="give a label, or remove it"
        )
    skills = PurePosixPath(manifest.ci.skills)
    if skills.is_absolute() or ".." in skills.parts:
        hint = "give a folder below the manifest's"
        raise manifest.document.error(("ci", "skills"), "[ci] skills leads out of the project", hint=hint)
    for name, lane in manifest.lanes.items():
        for key, values, known in (
            ("events", lane.events, EVENTS),
            ("then-permissions", lane.then_permissions, _SCOPES),
        ):
            if unknown := [value for value in values if value.strip().lower() not in known]:
                message = f'[lane.{name}] {key} cannot hold "{unknown[0]}"'
                raise manifest.document.error(
                    ("lane", name, key), message, hint=did_you_mean(unknown[0], known)
                )
        for cron in lane.cron:
            if not _is_cron(cron):
                hint = 'give minute, hour, day, month and weekday (0 to 6) in UTC, such as "17 3 * * *"'
                message = f'[lane.{name}] cron is no schedule: "{cron}"'
                raise manifest.document.error(("lane", name, "cron"), message, hint=hint)


def _values(manifest: Manifest) -> Iterator[tuple[Where, str | Iterable[str] | None, _Form]]:
    ci = manifest.ci
    machines: list[tuple[Where, object]] = [(("ci",), ci)]
    machines += [(("target", name), each) for name, each in manifest.targets.items()]
    machines += [(("check", name), each) for name, each in manifest.checks.items()]
    for where, owner in machines:
        for key, form in (("runner", _TEXT), ("container", _TEXT), ("setup", _ACTION), ("secrets", _SECRET)):
            yield (*where, key), getattr(owner, key, None), form
    yield from ((("ci", key), getattr(ci, key), _TEXT) for key in ("drywarp", "cache", "skills"))
    yield from ((("ci", key), getattr(ci, key), _WORD) for key in ("python", "prefix"))
    yield ("ci", "bump-token"), ci.bump_token, _SECRET
    for name, lane in manifest.lanes.items():
        yield from ((("lane", name, key), getattr(lane, key), _FILTER) for key in ("tags", "branches"))
        yield ("lane", name, "then"), lane.then, _WORKFLOW
        yield ("lane", name, "then-secrets"), lane.then_secrets, _SECRET


def _is_cron(text: str) -> bool:
    fields, value = text.upper().split(), rf"(?:[0-9]+|{_CRON_NAMES})"
    part = rf"(?:\*|{value}(?:-{value})?)(?:/[1-9][0-9]*)?"
    return len(fields) == len(_CRON_RANGES) and all(
        re.fullmatch(rf"{part}(?:,{part})*", field)
        and all(low <= int(number) <= high for number in re.findall(r"(?<![/0-9])[0-9]+", field))
        for field, (low, high) in zip(fields, _CRON_RANGES, strict=True)
    )
