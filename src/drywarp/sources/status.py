"""How far a pin is behind, and what state its tree is in. It changes neither."""

from enum import StrEnum
from pathlib import Path

import msgspec

from drywarp.manifest.records import Manifest
from drywarp.results.findings import Severity
from drywarp.results.outcome import Outcome, incomplete, merge
from drywarp.sources.failure import SourceFailure, short
from drywarp.sources.pinned import PinnedSource
from drywarp.sources.resolve import ResolutionTree
from drywarp.sources.sync import check_mirror
from drywarp.sources.tree import unsaved_edits
from drywarp.system.text import counted, some


class TreeStatus(StrEnum):
    MISSING = "missing"
    STALE = "stale"
    SYNCED = "synced"


class SourceStatus(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    commit: str | None = None
    date: str | None = None
    upstream_commit: str | None = None  # the head of the tracked branch
    behind: int | None = None
    ahead: int | None = None  # commits of the pin's that the branch lacks
    patches: int = 0
    tree: TreeStatus = TreeStatus.MISSING
    unsaved_edits: bool = False
    work_tree: Path | None = None  # where a bump waits
    summary: str
    notes: tuple[str, ...] = ()
    outcome: Outcome


def status(manifest: Manifest, name: str, to: str | None) -> SourceStatus:
    source = PinnedSource(manifest, name)
    with source.held():
        if not (pin := source.pin()):
            reason = f"{name} has no pin yet; `drywarp source sync {name}` makes one"
            return SourceStatus(name=name, summary=f"{name}: not pinned", outcome=incomplete(reason))
        inputs, ref = source.inputs(pin, pin.commit), source.track if to is None else to
        outcomes = [check_mirror(manifest, name)]
        head = behind = ahead = None
        try:
            head = source.target(to)
            source.upstream.fetch_history(pin.commit)
            behind, ahead = source.upstream.count(pin.commit, head), source.upstream.count(head, pin.commit)
            distance = f"{counted(behind, 'commit')} behind {ref}" if behind else f"up to date with {ref}"
            distance += f", with {counted(ahead, 'commit')} that it lacks" if ahead else ""
        except SourceFailure as failure:
            outcomes.append(failure.outcome(name))
            distance = f"not compared with {ref}"
        tree = source.tree
        state = TreeStatus.SYNCED if tree.holds(inputs.digest) else TreeStatus.STALE
        state = state if tree.state() else TreeStatus.MISSING
        if edited := state is not TreeStatus.MISSING and tree.may_hold_edits():
            what = str(tree.edits()) or some(tree.staged()) or "an unfinished git command"
            outcomes.append(unsaved_edits(tree, what).outcome(name, Severity.WARNING))
        waiting = work_tree.path if (work_tree := ResolutionTree(source)).stopped() else None
    patches = counted(len(inputs.patches), "patch", "patches")
    return SourceStatus(
        name=name,
        commit=pin.commit,
        date=pin.date,
        upstream_commit=head,
        behind=behind,
        ahead=ahead,
        patches=len(inputs.patches),
        tree=state,
        unsaved_edits=edited,
        work_tree=waiting,
        summary=f"{name}: {short(pin.commit)} of {pin.date[:10]}, {distance}; {patches}; tree {state}"
        + (", with unsaved edits" if edited else ""),
        notes=(f"a bump waits for --continue or --abort in {waiting}",) if waiting else (),
        outcome=merge(outcomes),
    )
