"""What is wrong with a plan: a lane over its budget, a pattern that matches nothing, advice past its date."""

from collections.abc import Collection, Iterator
from typing import Final

from drywarp.manifest.ci import OVERRIDE_PREFIX, LaneBudget, PolicyRule
from drywarp.manifest.records import MANIFEST_NAME, Manifest
from drywarp.plan.changes import repository, tracked_files, tracked_folders
from drywarp.plan.cost import Cost, Minutes, minutes_text
from drywarp.plan.event import Event
from drywarp.plan.patterns import PathIndex, reaches_into
from drywarp.plan.select import Request
from drywarp.plan.situation import listed_events
from drywarp.results.findings import Finding, Kind, Severity, Site, stable_id

BUDGET_LABEL: Final = f"{OVERRIDE_PREFIX}budget"


def over_budget(manifest: Manifest, request: Request, cost: Cost, event: Event | None) -> Iterator[Finding]:
    """Only what was measured can fail a plan. An estimate warns."""
    lane = request.lane
    if lane is None or (budget := manifest.lanes[lane].budget) is None:
        return
    budget = budget if isinstance(budget, LaneBudget) else LaneBudget(minutes=budget)
    count = sum(each.runs for each in cost.runners)
    waived = BUDGET_LABEL in map(str.casefold, request.labels)
    # A pull request's label does not follow it into the queue or onto the branch.
    labelled = "pull_request" in listed_events(manifest.lanes[lane])
    later = ("merge_group", "push") if labelled else ("merge_group",)
    decided = event is not None and event.name in later
    for what, spent, limit in (
        ("machine-minutes", cost, budget.minutes),
        ("GPU minutes", cost.on_gpus, budget.gpu_minutes),
        ("minutes on its critical path", cost.critical_path, budget.critical_path),
        ("jobs", Minutes(minutes=count, measured_minutes=count), budget.jobs),
    ):
        if limit is not None and spent.minutes > limit:
            certain = spent.measured_minutes > limit
            aside = (
                f'; the label "{BUDGET_LABEL}" allows it' if waived else "" if certain else ", by estimate"
            )
            yield Finding(
                kind=Kind.OVER_BUDGET,
                severity=Severity.ERROR if certain and not (waived or decided) else Severity.WARNING,
                message=f"the plan takes {spent} {what}, and the lane {lane} allows {minutes_text(limit)}{aside}",
                fix=f'narrow `targets` or `lanes`, raise the budget, or add the label "{BUDGET_LABEL}"',
                id=stable_id(Kind.OVER_BUDGET, lane, what),
                sites=(Site(file=MANIFEST_NAME, line=manifest.document.line_of(("lane", lane, "budget"))),),
            )


def idle_patterns(manifest: Manifest) -> Iterator[Finding]:
    owners = [
        *((f"[component.{name}]", each.paths) for name, each in manifest.components.items() if each.paths),
        *((f"[check.{name}]", each.paths) for name, each in manifest.checks.items() if each.paths),
    ]
    git = repository(manifest.root)
    if not owners or not (tracked := tracked_files(git)):
        return
    index = PathIndex(tracked)
    idle = [
        (table, pattern)
        for table, patterns in owners
        for pattern in patterns
        if not pattern.startswith(("!", "../")) and not index.has_match(pattern)
    ]
    folders = tracked_folders(git) if idle else []
    for table, pattern in idle:
        if not any(reaches_into([pattern], folder) for folder in folders):
            yield Finding(
                kind=Kind.STALE_FILE,
                severity=Severity.WARNING,
                message=f'{table} paths has "{pattern}", which matches no tracked file',
                fix="mend the pattern, or remove it",
                id=stable_id(Kind.STALE_FILE, table, pattern),
                artifact=MANIFEST_NAME,
            )


def request_notes(manifest: Manifest, request: Request) -> Iterator[str]:
    if impact := request.impact:
        if impact.everything:
            yield f"everything is selected: {impact.everything}"
        yield from impact.notes
    known = {
        label
        for table in (manifest.components, manifest.checks)
        for each in table.values()
        for label in each.labels
    }
    known |= {BUDGET_LABEL, *(OVERRIDE_PREFIX + rule for rule in PolicyRule)}
    folded = set(map(str.casefold, known))
    for label in request.labels:
        if label.casefold() not in folded:
            yield f'the label "{label}" is unused: nothing in the manifest names it'


def advisory_notes(manifest: Manifest, checks: Collection[str]) -> Iterator[str]:
    for name, check in manifest.checks.items():
        if name in checks and check.advisory and (check.ticket or check.until):
            ticket = f" ({check.ticket})" if check.ticket else ""
            until = f" until {check.until}" if check.until else ""
            yield (
                f"{name} is advisory{until}{ticket}"
                if check.advisory_today
                else f"{name} was advisory{until}{ticket}, and now blocks"
            )
