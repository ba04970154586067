"""The playbook: a section of AGENTS.md, and a SKILL.md for each recipe."""

import posixpath
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Final
from urllib.parse import quote

from drywarp.generate.files import NOTICE
from drywarp.generate.flowchart import flowchart
from drywarp.generate.recipes import Entries, Entry, step_commands
from drywarp.manifest.lock import LOCK_NAME, Pin, read_lock
from drywarp.manifest.records import Manifest
from drywarp.plan.jobs import Role
from drywarp.plan.situation import events_of
from drywarp.report.markdown import block, code, table

SKILL_NAME: Final = "SKILL.md"
FLOW_NAME: Final = "flow.mmd"
_STOP_RULE: Final = (
    "**Stop on failure.** If a step fails, stop, and report the step, its exact command and the first real error.",
    "Do not retry it, skip it, or change its options to get past it. Exit code 3 means that something was not",
    "checked: that is no pass either.",
)


def skill_files(manifest: Manifest, entries: Entries) -> dict[Path, str]:
    pins, files = read_lock(manifest.root), {}
    for entry in entries.values():
        folder = manifest.root / manifest.ci.skills / entry.skill
        files[folder / SKILL_NAME] = "\n".join(_skill(manifest, entries, entry, pins)).rstrip() + "\n"
        files[folder / FLOW_NAME] = flowchart(entries, entry)
    return files


def earlier_skill_files(manifest: Manifest) -> Iterator[Path]:
    """A folder of another name holds someone's own skill, even if that began as a copy."""
    folders = (
        path for kind in ("build", "check") for path in (manifest.root / manifest.ci.skills).glob(f"{kind}-*")
    )
    return (folder / name for folder in sorted(folders) for name in (SKILL_NAME, FLOW_NAME))


def agents_section(manifest: Manifest, entries: Entries) -> str:
    lane = manifest.plan.default_lane
    commands = [
        (
            "drywarp plan --base BASE",
            "Shows which jobs your change needs, and why. BASE is the branch to merge into",
        ),
        ("drywarp check --base BASE", "Runs those jobs, as CI will"),
        ("drywarp check", f"Runs everything in the lane {code(lane)}" if lane else "Runs everything"),
        (
            "drywarp generate",
            f"Rewrites the workflows and this playbook after a change to the manifest or `{LOCK_NAME}`",
        ),
    ]
    if manifest.sources:
        commands += [
            (
                "drywarp source edit NAME",
                "Opens a pinned source for patching; `drywarp source save NAME` keeps the work",
            )
        ]
    if manifest.policy:
        commands += [
            ("drywarp policy --base BASE --body-file FILE", "Checks a pull request's files and description")
        ]
    lines = [f"<!-- {NOTICE} -->", "", "## Building and checking", ""]
    lines += [
        *table(("Command", "Does"), ((code(command), does) for command, does in commands)),
        "",
        *_STOP_RULE,
        "",
    ]
    skills = quote(posixpath.normpath(manifest.ci.skills))
    rows = (
        (
            f"[{code(each.title)}]({skills}/{each.skill}/{SKILL_NAME})",
            code(_command(each)),
            _codes(entries[key].title for key in each.needs),
        )
        for each in entries.values()
    )
    lines += [*table(("Recipe", "Command", "Needs"), rows), ""]
    if manifest.lanes:
        lanes = (
            (code(name), _codes(events_of(manifest, lane)), lane.select)
            for name, lane in manifest.lanes.items()
        )
        lines += [*table(("Lane", "Runs on", "Selects"), lanes), ""]
    return "\n".join([*lines, ""])


def _command(entry: Entry) -> str:
    return shlex.join(["drywarp", "check", *entry.runs_by])


def _codes(names: Iterable[str]) -> str:
    return ", ".join(map(code, names))


def _skill(manifest: Manifest, entries: Entries, entry: Entry, pins: Mapping[str, Pin]) -> Iterator[str]:
    verb = "Run the" if entry.role is Role.CHECK else "Build and check the"
    subject = f"{entry.role} {entry.name}"
    yield from ("---", f"name: {entry.skill}")
    yield f"description: {verb} {subject} with drywarp. Use it to test a change, or to repeat a CI job."
    yield from ("---", f"<!-- {NOTICE} -->", "", f"# {verb} {entry.role} {code(entry.name)}", "")
    by_target = [
        f"{_command(entry)} --target {shlex.quote(name)}" for name in entry.targets if entry.targets[1:]
    ]
    yield from ("Run this in the folder of `drywarp.toml`. It first builds whatever is needed.", "")
    yield from (
        *block([_command(entry), *(["# or, for one target:", *by_target] if by_target else [])], "sh"),
        "",
    )
    yield from (*_STOP_RULE, "", "After a fix, `--from STEP` resumes at the step that failed.")
    yield from (f"[{FLOW_NAME}]({FLOW_NAME}) draws the flow.", "")
    if facts := list(_facts(manifest, entries, entry, pins)):
        yield from (*(f"- {fact}" for fact in facts), "")
    if entry.steps:
        yield from (
            "## Steps",
            "",
            "drywarp sets the `DRYWARP_` variables, and adds the target's and the profile's settings.",
            "",
        )
    for number, step in enumerate(entry.steps, 1):
        yield from (
            f"### {number}. {code(step.name or step.kind)}",
            "",
            *block(step_commands(entry, step), "sh"),
            "",
        )
        remarks = (
            [f"With {_codes(f'{name}={value}' for name, value in step.env.items())}."] if step.env else []
        )
        remarks += [f"Its output must hold {_codes(step.expect)}."] if step.expect else []
        remarks += ["It needs a real GPU."] if step.gpu else []
        yield from (" ".join(remarks), "") if remarks else ()
    if entry.artifacts:
        then = "audited, and scanned for a `hip` target" if entry.scanned else "audited"
        yield from (
            "## Result",
            "",
            f"These must be in `$DRYWARP_OUT`, where they are {then}: {_codes(entry.artifacts)}.",
        )


def _facts(manifest: Manifest, entries: Entries, entry: Entry, pins: Mapping[str, Pin]) -> Iterator[str]:
    for need in (entries[key] for key in entry.needs):
        yield f"It needs [{code(need.title)}](../{need.skill}/{SKILL_NAME})."
    for name, targets in entry.sources.items():
        source = manifest.sources[name]
        pin = f"at {code(pins[name].commit)}" if name in pins else "not pinned yet"
        patches = f", with the patches in {code(source.patches)}" if source.patches else ""
        where = "" if len(set(targets)) == len(entry.targets) else f" for {_codes(dict.fromkeys(targets))}"
        yield f"It uses the source {code(name)}{where}, {pin}{patches}: {code(f'drywarp source sync {name}')}."
    for name in entry.targets:
        target = manifest.targets[name]
        settings = (
            *target.arch,
            *(f"{key}={value}" for key, value in {**target.options, **target.env}.items()),
        )
        yield f"The target {code(name)} has the backend {target.backend}" + (
            f": {_codes(settings)}." if settings else "."
        )
    if entry.role is Role.COMPONENT:
        component = manifest.components[entry.name]
        if component.env:
            yield f"Its steps get {_codes(f'{name}={value}' for name, value in component.env.items())}."
        if component.options and not any(step.cmake for step in entry.steps):
            yield f"It sets the options {_codes(f'{name}={value}' for name, value in component.options.items())}."
        for name in component.profiles:
            profile = manifest.profiles[name]
            settings = tuple(f"{key}={value}" for key, value in {**profile.options, **profile.env}.items())
            yield f"{code(f'--profile {name}')} builds only that variant" + (
                f": {_codes(settings)}." if settings else "."
            )
    if entry.role is Role.CHECK and (check := manifest.checks[entry.name]).advisory:
        until = f" until {check.until}" if check.until else ""
        ticket = f" ({code(check.ticket)})" if check.ticket else ""
        yield f"It is advisory{until}{ticket}: its errors show as warnings."
