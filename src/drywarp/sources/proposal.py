"""What a bump would do: a verdict for each patch, and the patch files at the new pin. It writes nothing."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from enum import StrEnum

import msgspec

from drywarp.results.findings import Detail, Kind
from drywarp.results.outcome import Outcome, merge
from drywarp.sources.blame import Blame, blame
from drywarp.sources.carry import Result, Step, carried_patches, carry
from drywarp.sources.failure import SourceFailure
from drywarp.sources.inputs import Inputs
from drywarp.sources.merge import hunks
from drywarp.sources.pinned import PinnedSource
from drywarp.sources.stack import Stack, build_stack


class Fate(StrEnum):
    KEPT = "kept"
    REFRESHED = "refreshed"
    DROPPED = "dropped"
    CONFLICT = "conflict"
    BLOCKED = "blocked"


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    outcome: Fate
    upstream_commit: str | None = None
    reason: str
    source: str


class Proposal(msgspec.Struct, frozen=True, kw_only=True):
    inputs: Inputs  # at the new pin, less the patches that failed
    steps: tuple[Step, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    outcome: Outcome = Outcome()

    @property
    def conflict(self) -> Step | None:
        return next((step for step in self.steps if step.failed), None)


def stack_at(source: PinnedSource, inputs: Inputs) -> Stack:
    source.upstream.fetch(inputs.commit)
    return build_stack(source.store, inputs.commit, inputs.patches)


def propose(source: PinnedSource, old: Inputs, target: str, resolved: Mapping[str, str] = {}) -> Proposal:
    source.upstream.fetch(target)
    if not old.patches:
        with suppress(SourceFailure):  # only to count the commits; a pin that is gone need not stay
            source.upstream.fetch_history(old.commit)
        return Proposal(inputs=old.at(target, ()))
    git, stack = source.store, stack_at(source, old)
    steps = carry(git, stack.layers, target, resolved)
    to_blame = [step.layer for step in steps if step.result in (Result.EMPTY, Result.CONFLICT)]
    # Both are long runs of small git calls, and neither needs the other.
    with ThreadPoolExecutor(1) as aside:
        exported = aside.submit(carried_patches, git, target, steps)
        if to_blame:
            source.upstream.fetch_between(old.commit, target)
        blames = {layer.patch.name: blame(git, stack, layer, target) for layer in to_blame}
    patches = {patch.name: patch for patch in exported.result()}
    verdicts: list[Verdict] = []
    conflicts = []
    for step in steps:
        patch, by_hand = step.layer.patch, step.layer.patch.name in resolved
        blamed = blames.get(patch.name)
        where = source.upstream.describe(blamed.commit) if blamed else "your resolution of an earlier patch"
        if step.result is Result.CARRIED and patches[patch.name] == patch:
            fate, reason = Fate.KEPT, "applies as written"
        elif step.result is Result.CARRIED:
            fate, reason = Fate.REFRESHED, "resolved by hand" if by_hand else "carried by a three-way merge"
        elif step.result is Result.EMPTY:
            fate, reason = Fate.DROPPED, f"{'resolved to nothing after' if by_hand else 'landed in'} {where}"
        elif step.result is Result.BLOCKED:
            fate, reason = Fate.BLOCKED, f"builds on {_blocker(step, steps)}"
        else:
            fate, reason = Fate.CONFLICT, f"conflicts with {where}"
            conflicts.append(_conflict(source, step, reason, blamed).outcome(source.name))
        commit = blamed.commit if blamed else None
        verdicts.append(
            Verdict(name=patch.name, outcome=fate, upstream_commit=commit, reason=reason, source=source.name)
        )
    inputs = old.at(target, list(patches.values()))
    return Proposal(inputs=inputs, steps=tuple(steps), verdicts=tuple(verdicts), outcome=merge(conflicts))


def _blocker(step: Step, steps: list[Step]) -> str:
    failed = [earlier.layer for earlier in steps[: steps.index(step)] if earlier.failed]
    sharing = [layer for layer in failed if layer.changes.keys() & step.layer.changes.keys()]
    return (sharing or failed)[-1].patch.name


def _conflict(source: PinnedSource, step: Step, reason: str, blamed: Blame | None) -> SourceFailure:
    name = step.layer.patch.name
    details = [Detail("git says", "\n".join(step.merged.messages))]
    if blamed and blamed.again:
        details.append(Detail("later", f"it merges again, until {source.upstream.describe(blamed.again)}"))
    shown = ((path, hunks(source.store, step.merged, path, name)) for path in step.merged.files)
    details += [Detail("hunks", f"{path}\n{text}") for path, text in shown if text]
    return SourceFailure(
        Kind.PATCH_CONFLICT,
        f"{name} {reason}",
        fix=f"`drywarp source bump {source.name}` leaves a work tree to resolve it in",
        about=name,
        details=tuple(details),
    )
