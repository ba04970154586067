"""Completes a request from the repository and from GitHub's event."""

from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from drywarp.manifest.records import Lane, Manifest, Select
from drywarp.plan.changes import answer, changes_of, changes_since, repository
from drywarp.plan.event import Event
from drywarp.plan.impact import impact_of
from drywarp.plan.patterns import ref_pattern
from drywarp.plan.select import Request, require_known
from drywarp.system.errors import DrywarpError


def situate(
    manifest: Manifest,
    request: Request,
    base: str | None,
    event: Event | None,
    own_files: Collection[Path] = (),
) -> Request:
    """What the user gave outranks the event, except that labels add up."""
    require_known("lane", [request.lane] if request.lane is not None else [], manifest.lanes)
    if event:
        request = replace(
            request,
            lane=request.lane or _lane_for(manifest, event),
            labels=tuple(dict.fromkeys((*request.labels, *event.labels))),
            branch=request.branch or event.branch,
        )
    elif request.branch is None:
        request = replace(
            request, branch=answer(repository(manifest.root), "branch", "--show-current") or None
        )
    request = replace(request, branch=request.branch and request.branch.removeprefix("refs/heads/"))
    if request.lane and manifest.lanes[request.lane].select is Select.ALL:
        return request
    if base is not None:
        return replace(request, impact=impact_of(manifest, changes_since(manifest.root, base, own_files)))
    return (
        replace(request, impact=impact_of(manifest, changes_of(manifest.root, event))) if event else request
    )


def listed_events(lane: Lane) -> list[str]:
    return [event.strip().lower() for event in lane.events]


def events_of(manifest: Manifest, lane: Lane) -> list[str]:
    """Those that it lists, and those that its other keys imply."""
    events = listed_events(lane)
    events += ["schedule"] if lane.cron else []
    events += ["push"] if lane.tags or lane.branches else []
    queued = any("merge_group" in listed_events(each) for each in manifest.lanes.values())
    events += ["merge_group"] if "pull_request" in events and not queued else []  # or a queue waits for good
    events += ["workflow_dispatch"] if "schedule" in events or not events else []
    return list(dict.fromkeys(events))


def _lane_for(manifest: Manifest, event: Event) -> str | None:
    names = [name for name, lane in manifest.lanes.items() if _listens(manifest, lane, event)]
    listing = [name for name in names if event.name in listed_events(manifest.lanes[name])]
    if len(names := listing or names) > 1:
        message = f"several lanes run on {event.name}: {', '.join(names)}"
        raise DrywarpError(message, hint="choose one with --lane")
    return names[0] if names else None


def _listens(manifest: Manifest, lane: Lane, event: Event) -> bool:
    if event.name not in events_of(manifest, lane):
        return False
    if event.name != "push":
        return True
    if event.tag:
        return ref_pattern(event.tag, lane.tags) is not None
    return ref_pattern(event.branch or "", lane.branches) is not None if lane.branches else not lane.tags
