"""Moves pins. The lock, the patches and the mirror change together, and only if everything passed.

Sources that share a patch folder form a group, which moves as one or not at all.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

import msgspec

from drywarp.manifest.lock import read_lock
from drywarp.manifest.records import Manifest
from drywarp.results.findings import Kind, Severity
from drywarp.results.outcome import Outcome, Status
from drywarp.sources.attempt import Attempt, BumpReport
from drywarp.sources.checkout import check_out, refuse_to_lose_edits
from drywarp.sources.failure import SourceFailure, short
from drywarp.sources.inputs import stack_digest
from drywarp.sources.journal import consistent_files, write_together
from drywarp.sources.lfs import complete_lfs_files
from drywarp.sources.pinned import PinnedSource, writes_for_pins
from drywarp.sources.resolve import ResolutionTree, StoppedBump
from drywarp.sources.search import Search, Undecided
from drywarp.sources.sharing import agree_on_patches
from drywarp.sources.tree import OnEdits
from drywarp.sources.upstream import NoSuchRefError
from drywarp.sources.verify import verify
from drywarp.system.errors import DrywarpError


class Request(msgspec.Struct, frozen=True, kw_only=True):
    to: str | None = None
    furthest: bool = False
    dry_run: bool = False
    force: bool = False


def bump(manifest: Manifest, names: Sequence[str], request: Request) -> list[BumpReport]:
    sources = [PinnedSource(manifest, name) for name in names]
    for source in sources:
        Attempt(source)  # bad input for a later source must not stop the run after a pin has moved
    reports: dict[str, BumpReport] = {}
    for source in sources:
        if source.name not in reports:
            with _group_held(source) as group:
                attempts = [Attempt(member) for member in group if member.name in names]
                for attempt in attempts:
                    with attempt.guarded():
                        _start(attempt, request)
                reports |= {report.name: report for report in _finish(attempts, request)}
    return [reports[name] for name in names]


def continue_bump(manifest: Manifest, name: str, request: Request) -> list[BumpReport]:
    with _group_held(PinnedSource(manifest, name)) as group:
        first = Attempt(group[0])
        work_tree = ResolutionTree(first.source)
        stopped = _stopped_bump(work_tree, name)
        target = stopped.targets[name]
        if first.old.commit == target:  # a killed run moved the pin, or somebody else did
            first.propose(target)
            return _finish([first], request)
        if stopped.stack_digest != stack_digest(first.old.commit, first.old.patches):
            raise DrywarpError(
                f"the pin or the patches of {name} have changed since its bump stopped",
                hint=f"undo that, or run `drywarp source bump {name} --abort` and start again",
            )
        attempts = [first, *(Attempt(other) for other in group[1:] if other.name in stopped.targets)]
        with first.guarded():
            try:
                resolved = work_tree.resolutions(stopped)
            except SourceFailure:
                first.recall(target, stopped.resolved)
                raise
            first.propose(target, resolved)
        for other in attempts[1:]:
            with other.guarded():
                other.follow(first, stopped.targets[other.source.name])
        return _finish(attempts, request, may_stop=attempts[:1])


def abort_bump(manifest: Manifest, name: str) -> list[str]:
    source = PinnedSource(manifest, name)
    with source.held():
        work_tree = ResolutionTree(source)
        _stopped_bump(work_tree, name)
        return work_tree.abandon()


def stopped_bumps(manifest: Manifest) -> list[str]:
    return [name for name in manifest.sources if ResolutionTree(PinnedSource(manifest, name)).stopped()]


def _stopped_bump(work_tree: ResolutionTree, name: str) -> StoppedBump:
    if stopped := work_tree.stopped():
        return stopped
    raise DrywarpError(f"no bump of {name} is waiting", hint=f"start one with `drywarp source bump {name}`")


@contextmanager
def _group_held(source: PinnedSource) -> Iterator[list[PinnedSource]]:
    group = [source, *source.sharers()]
    with ExitStack() as locks:
        for member in sorted(group, key=lambda member: member.name):
            locks.enter_context(member.held())
        yield group


def _start(attempt: Attempt, request: Request) -> None:
    source, work_tree = attempt.source, ResolutionTree(attempt.source)
    target = _tracked_head(source) if request.to is None else source.target(request.to)
    if not request.dry_run and (stopped := work_tree.stopped()):
        overtaken = stopped.targets[source.name] == attempt.old.commit
        if not (overtaken or request.force) and work_tree.holds_edits():
            raise SourceFailure(
                Kind.STALE_FILE,
                f"an earlier bump is waiting, and its work tree {work_tree.path} holds edits",
                fix=f"run `drywarp source bump {source.name} --continue`, or --abort",
                about="stopped bump",
            )
        attempt.notes += work_tree.abandon()
    if request.furthest and target != attempt.old.commit:
        _go_furthest(attempt, target)
    else:
        attempt.propose(target)


def _tracked_head(source: PinnedSource) -> str:
    """Upstream may delete a branch. That fails this source, and the others carry on."""
    try:
        return source.target(None)
    except NoSuchRefError as error:
        fix = f"mend `track` in [source.{source.name}]; {error.hint}"
        raise SourceFailure(Kind.STEP_FAILED, str(error), fix=fix, about="track") from error


def _go_furthest(attempt: Attempt, target: str) -> None:
    search = Search(attempt.source, attempt.old, target)
    try:
        good, bad = search.last_good()
    except Undecided as undecided:
        attempt.outcomes.append(undecided.outcome)
        return
    if bad and good == attempt.old.commit:  # it fails as a plain bump to the next commit would
        good, bad = bad, None
    attempt.propose(good)
    attempt.verified = search.verified.get(good)
    if bad:
        attempt.notes.append(f"stopped short of {short(target)}: the next commit, {bad}, does not work")
        findings = search.why_broken(bad).findings
        warnings = (msgspec.structs.replace(finding, severity=Severity.WARNING) for finding in findings)
        attempt.outcomes.append(Outcome(findings=tuple(warnings)))


def _finish(
    attempts: Sequence[Attempt], request: Request, may_stop: Sequence[Attempt] | None = None
) -> list[BumpReport]:
    def all_pass() -> bool:
        return all(attempt.outcome.status is Status.PASSED for attempt in attempts)

    moving = [attempt for attempt in attempts if attempt.new.commit != attempt.old.commit]
    conflicted = [attempt for attempt in may_stop or attempts if attempt.proposal.conflict]
    if conflicted and not request.dry_run:
        _stop(conflicted[0], {attempt.source.name: attempt.new.commit for attempt in moving})
    if moving and all_pass():
        with moving[0].guarded():
            agree_on_patches(moving)
    for attempt in moving:
        if all_pass():
            with attempt.guarded():
                _try_out(attempt, request)
    if moving and all_pass() and not request.dry_run:
        with moving[0].guarded():
            _land(moving)
    if all_pass() and not request.dry_run:
        for attempt in attempts:
            with attempt.guarded():
                _tidy(attempt, request)
    for attempt in attempts:
        work_tree = ResolutionTree(attempt.source)
        attempt.work_tree = work_tree.path if work_tree.stopped() else None
    return [attempt.report(dry_run=request.dry_run, group_passed=all_pass()) for attempt in attempts]


def _stop(attempt: Attempt, targets: Mapping[str, str]) -> None:
    name, work_tree = attempt.source.name, ResolutionTree(attempt.source)
    digest = stack_digest(attempt.old.commit, attempt.old.patches)
    stopped = StoppedBump(stack_digest=digest, targets=dict(targets), resolved=dict(attempt.resolved))
    work_tree.open(stopped, attempt.proposal)
    attempt.advise(
        f"resolve it in {work_tree.path} and run `drywarp source bump {name} --continue`, or --abort"
    )


def _try_out(attempt: Attempt, request: Request) -> None:
    source = attempt.source
    if not (request.dry_run or request.force):
        refuse_to_lose_edits(source, attempt.new)
    attempt.verified = attempt.verified or verify(source, attempt.new)


def _land(attempts: Sequence[Attempt]) -> None:
    first, manifest = attempts[0], attempts[0].source.manifest
    with consistent_files(manifest):
        folder, pins = first.source.folder(), read_lock(manifest.root)
        same_pins = all(pins.get(attempt.source.name) == attempt.pin for attempt in attempts)
        if not same_pins or (folder.patches if folder else ()) != first.old.patches:
            message = "the lock or the patches were edited while the bump ran"
            raise SourceFailure(Kind.STALE_FILE, message, fix="run it again", about="edited meanwhile")
        new_pins = {attempt.source: attempt.source.pin_for(attempt.new) for attempt in attempts}
        writes = folder.writes_for(first.new.patches) if folder else {}
        changed = tuple(write_together(manifest, writes | writes_for_pins(manifest, new_pins)))
    for attempt in attempts:
        attempt.changed_files = changed


def _tidy(attempt: Attempt, request: Request) -> None:
    source, work_tree = attempt.source, ResolutionTree(attempt.source)
    attempt.notes += work_tree.remove() if attempt.resolved else work_tree.abandon()
    left_behind = source.tree.state() and not source.tree.holds(attempt.new.digest)  # as by a kill
    if attempt.changed_files or left_behind:
        on_edits = OnEdits.RESCUE if request.force else OnEdits.REFUSE
        attempt.notes += check_out(source, source.tree, attempt.new, on_edits)
        attempt.outcomes.append(complete_lfs_files(source.name, source.tree))
