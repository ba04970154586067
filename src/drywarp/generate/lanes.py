"""The workflow of one lane: plan, the matrices, the gate, and what follows it."""

import shlex
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import Final

from drywarp.generate.jobs import gate_job, matrix_job, plan_job, report_job, then_job
from drywarp.generate.steps import TEMP, Kit
from drywarp.generate.upstream import upstream_jobs
from drywarp.generate.yaml_text import Yaml
from drywarp.manifest.records import Backend, CheckJob, Lane, LaneSources, Manifest
from drywarp.plan.gate import PLAN_JOB
from drywarp.plan.jobs import Role, Unit
from drywarp.plan.matrices import (
    MOST_JOBS,
    Matrix,
    build_matrix,
    matrices_of,
    matrix_names,
    part_name,
    shard_matrix,
)
from drywarp.plan.rows import own_job
from drywarp.plan.runs import shard_count
from drywarp.plan.select import Request, make_plan
from drywarp.plan.situation import events_of

DEFAULT_LANE: Final = Lane(
    events=("pull_request", "merge_group", "push", "workflow_dispatch"), branches=("main", "master")
)
_BEFORE_A_MERGE: Final = ("pull_request", "merge_group")
_LISTED_BY_DEFAULT: Final = 1000  # artifacts


def lane_workflow(kit: Kit, name: str | None) -> Yaml | None:
    """With no name, the workflow of a manifest that has no lanes."""
    manifest = kit.manifest
    lane = manifest.lanes[name] if name else DEFAULT_LANE
    triggers = dict(_triggers(manifest, lane, name or ""))
    if not manifest.components and not manifest.checks and (manifest.sources or manifest.policy):
        upstream = upstream_jobs(kit, lane) if lane.sources is not LaneSources.HEAD else {}
        return kit.workflow(name or "ci", triggers, upstream) if upstream else None
    sizes, names = _most_runs(manifest, name), matrix_names(manifest)
    parts = {
        matrix: [part_name(names[matrix], position) for position in range(0, sizes[matrix], MOST_JOBS)]
        for matrix in names
    }
    option = f" --lane {shlex.quote(name)}" if name else ""
    matrices = {
        part: matrix_job(kit, lane, option, matrix, part, parts[matrix.after] if matrix.after else [])
        for matrix in parts
        for part in parts[matrix]
    }
    required = [part for matrix in parts if not matrix.advisory for part in parts[matrix]]
    artifacts = 3 * sizes.total() + len(manifest.sources) + 2
    download = kit.download(
        {"pattern": "report-*", "merge-multiple": True, "path": f"{TEMP}/reports"},
        env={"ACTIONS_ARTIFACT_MAX_ARTIFACT_COUNT": 2 * artifacts}
        if artifacts > _LISTED_BY_DEFAULT
        else None,
    )
    jobs = {
        PLAN_JOB: plan_job(kit, option, list(matrices)),
        **matrices,
        "gate": gate_job(kit, _gate_name(kit, name), required, download),
        "report": report_job(kit, list(matrices), download),
        **upstream_jobs(kit, lane),
        "then": then_job(lane),
    }
    return kit.workflow(name or "ci", triggers, jobs)


def _most_runs(manifest: Manifest, lane: str | None) -> Counter[Matrix]:
    """For each matrix, as many as any change can plan: when no row absorbs another."""
    plan = make_plan(manifest, Request(lane=lane, gpus=frozenset(Backend)))
    sizes: Counter[Matrix] = Counter()
    builds: dict[str, list[Unit]] = {}
    for unit in (unit for job in plan.jobs for unit in job.units):
        if unit.role is Role.CHECK and (check := manifest.checks[unit.name]).job is CheckJob.OWN:
            sizes.update(matrices_of(manifest, check, unit.target))
        else:
            builds.setdefault(own_job(manifest, unit), []).append(unit)
    for units in builds.values():
        sizes[build_matrix(manifest, units[0].target or "")] += 1
        sizes[shard_matrix(manifest, units[0].target or "")] += shard_count(manifest, units) - 1
    return sizes


def _triggers(manifest: Manifest, lane: Lane, name: str) -> Iterator[tuple[str, object]]:
    """No filter on a pull request: a workflow that one skips leaves its required check waiting."""
    labelled = any(each.labels for table in (manifest.components, manifest.checks) for each in table.values())
    settings: dict[str, object] = {
        "push": {"branches": lane.branches or (None if lane.tags else ["**"]), "tags": lane.tags or None},
        # Not on the hour, when GitHub delays and drops the most runs.
        "schedule": [
            {"cron": " ".join(each.split())}
            for each in lane.cron or [f"{zlib.crc32(name.encode()) % 50 + 5} 3 * * *"]
        ],
        "release": {"types": ["published"]},
    }
    if labelled or lane.budget is not None:
        settings["pull_request"] = {"types": ["opened", "synchronize", "reopened", "labeled", "unlabeled"]}
    return ((event, settings.get(event, {})) for event in events_of(manifest, lane))


def _gate_name(kit: Kit, name: str | None) -> str:
    """Branch protection knows a check only by its name, so a push or a nightly must not pass for the gate."""
    manifest = kit.manifest
    lanes = {each: events_of(manifest, lane) for each, lane in manifest.lanes.items()}
    events = lanes[name] if name else DEFAULT_LANE.events
    merging = [event for event in events if event in _BEFORE_A_MERGE]
    first = all(next((each for each in lanes if event in lanes[each]), None) == name for event in merging)
    stem = kit.file_stem("gate" if merging and first else f"{name} gate")
    if not merging or len(merging) == len(events):
        return stem
    others = " || ".join(f"github.event_name == '{event}'" for event in events if event not in merging)
    return f"{stem}${{{{ ({others}) && format(' ({{0}})', github.event_name) || '' }}}}"
