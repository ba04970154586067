"""What a change to the manifest does to the bill: recent commits, planned under the old one and the new."""

import re
from collections.abc import Iterator, Sequence
from typing import Final

import msgspec
from msgspec.structs import replace

from drywarp.manifest.load import parse_manifest
from drywarp.manifest.records import MANIFEST_NAME, Manifest
from drywarp.manifest.steps import Step
from drywarp.plan.changes import Changes, Unknown, answer, compare, file_at, repository
from drywarp.plan.cost import costed
from drywarp.plan.impact import impact_of
from drywarp.plan.jobs import Plan, Role, Unit
from drywarp.plan.matrices import Stage
from drywarp.plan.runs import spread
from drywarp.plan.select import Request, make_plan, require_known
from drywarp.plan.situation import events_of
from drywarp.plan.timings import Estimator, Timings
from drywarp.system.errors import DrywarpError
from drywarp.system.files import decode_text

_TEST_COMMAND: Final = re.compile(
    r"(?<![a-z])(?:c|py|g|unit|run_?)?tests?(?![a-z])|\bmake\b.*\bcheck\b", re.I
)


class Bill(msgspec.Struct, frozen=True, kw_only=True):
    builds: tuple[str, ...] = ()
    untested: tuple[str, ...] = ()  # builds with no test step, and no check that reuses them
    checks: int = 0  # runs other than builds
    minutes: float = 0
    gpu_minutes: float = 0
    critical_path: float = 0
    estimated: bool = False


class Replay(msgspec.Struct, frozen=True, kw_only=True):
    commit: str | None  # None stands for a change that selects everything
    subject: str
    old: Bill
    new: Bill

    @property
    def added(self) -> list[str]:
        return [name for name in self.new.builds if name not in self.old.builds]

    @property
    def differs(self) -> bool:
        return self.old != self.new


class Comparison(msgspec.Struct, frozen=True, kw_only=True):
    ref: str
    lane: str | None
    commits: tuple[Replay, ...]
    everything: Replay
    typical: Replay


def compare_manifests(
    manifest: Manifest, ref: str, count: int, request: Request, timings: Timings
) -> Comparison:
    old = _manifest_at(manifest, ref)
    both = [manifest, old] if old else [manifest]
    require_known("lane", filter(None, [request.lane]), {name for each in both for name in each.lanes})
    require_known("target", request.targets, {name for each in both for name in each.targets})
    pull_lanes = (
        name for name, lane in manifest.lanes.items() if "pull_request" in events_of(manifest, lane)
    )
    request = replace(request, lane=request.lane or next(pull_lanes, None))

    def replay(commit: str | None, subject: str, changes: Changes | None) -> Replay:
        before, after = (_bill(each, request, changes, timings) for each in (old, manifest))
        return Replay(commit=commit, subject=subject, old=before, new=after)

    everything = replay(None, "A change that selects everything", None)
    commits = tuple(replay(*each) for each in _history(manifest, count))
    return Comparison(
        ref=ref,
        lane=request.lane,
        commits=commits,
        everything=everything,
        typical=_median(commits) or everything,
    )


def _manifest_at(manifest: Manifest, ref: str) -> Manifest | None:
    git = repository(manifest.root)
    if not (commit := git.commit_id(ref)):
        raise DrywarpError(f'--compare: there is no commit "{ref}" here', hint="fetch it, or name another")
    if (data := file_at(git, commit, MANIFEST_NAME)) is None:
        return None
    try:
        return parse_manifest(decode_text(data), manifest.root)
    except DrywarpError as error:
        raise DrywarpError(f"at {ref}, {error}", hint="compare with a commit whose manifest loads") from error


def _history(manifest: Manifest, count: int) -> Iterator[tuple[str, str, Changes]]:
    """Along first parents, where each commit stands for one merged pull request."""
    git = repository(manifest.root)
    options = ("--first-parent", "--no-show-signature", f"--max-count={count}", "-z", "--format=%H %P%n%s")
    for entry in filter(None, (answer(git, "log", *options, "HEAD", "--") or "").split("\0")):
        ids, _, subject = entry.partition("\n")
        commit, *parents = ids.split()
        if parents and not isinstance(changes := compare(git, parents[:1], commit), Unknown):
            yield commit, subject, changes


def _median(commits: Sequence[Replay]) -> Replay | None:
    """By the minutes that it adds, among the commits that run anything."""
    running = [each for each in commits if each.old != Bill() or each.new != Bill()]
    growth = [
        (each.new.minutes - each.old.minutes, len(each.added), number) for number, each in enumerate(running)
    ]
    return running[sorted(growth)[(len(growth) - 1) // 2][2]] if growth else None


def _bill(manifest: Manifest | None, request: Request, changes: Changes | None, timings: Timings) -> Bill:
    if manifest is None or not (manifest.components or manifest.checks):
        return Bill()
    if request.lane and request.lane not in manifest.lanes:
        if manifest.lanes:
            return Bill()
        request = replace(request, lane=None)  # one workflow stood in for every lane
    targets = tuple(name for name in request.targets if name in manifest.targets)
    if request.targets and not targets:
        return Bill()
    impact = changes and impact_of(manifest, changes)
    plan = make_plan(manifest, replace(request, targets=targets, impact=impact))
    works = spread(manifest, plan, request.lane)
    _, cost = costed(plan, works, Estimator(manifest, timings))
    builds, tested = [work for work in works if work.matrix.stage is Stage.BUILD], _tested(manifest, plan)
    return Bill(
        builds=tuple(work.run.name for work in builds),
        untested=tuple(work.run.name for work in builds if tested.isdisjoint(work.units)),
        checks=len(works) - len(builds),
        minutes=cost.minutes,
        gpu_minutes=cost.on_gpus.minutes,
        critical_path=cost.critical_path.minutes,
        estimated=cost.estimated,
    )


def _tested(manifest: Manifest, plan: Plan) -> set[Unit]:
    """Checks, whatever has a test among its steps, and all that those need."""
    tested: set[Unit] = set()
    for unit in reversed(list(plan.needs)):
        table = manifest.rows if unit.role is Role.ROW else manifest.components
        if unit in tested or unit.role is Role.CHECK or any(map(_is_test, table[unit.name].steps)):
            tested |= {unit, *plan.needs[unit]}
    rows = {
        unit
        for unit in tested
        if unit.role is Role.ROW and any(map(_is_test, manifest.rows[unit.name].steps))
    }
    return tested | {unit for unit, needs in plan.needs.items() if not rows.isdisjoint(needs)}


def _is_test(step: Step) -> bool:
    runs_code = step.emulate or step.launch or step.gpu or (step.bazel and step.bazel.test)
    return bool(runs_code or (step.run and (step.expect or _TEST_COMMAND.search(f"{step.name} {step.run}"))))
