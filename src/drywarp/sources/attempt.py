"""One source's way through a bump, and the report that comes of it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec

from drywarp.manifest.lock import Pin
from drywarp.results.outcome import Outcome, merge
from drywarp.sources.failure import SourceFailure, short
from drywarp.sources.inputs import Inputs
from drywarp.sources.pinned import PinnedSource
from drywarp.sources.proposal import Proposal, Verdict, propose
from drywarp.sources.stack import tree_with
from drywarp.sources.verify import Ran, Verified


class BumpReport(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    url: str  # without credentials
    old: Pin
    new: Pin  # where it moved, or tried to
    moved: bool
    gained: int | None  # upstream commits
    lost: int | None
    patches: tuple[Verdict, ...]
    commands: tuple[Ran, ...]
    changed_files: tuple[Path, ...]
    work_tree: Path | None  # where a conflict waits
    summary: str
    notes: tuple[str, ...]
    outcome: Outcome


class Attempt:
    def __init__(self, source: PinnedSource) -> None:
        self.source, self.pin = source, source.required_pin()
        self.old = source.inputs(self.pin, self.pin.commit)
        self.proposal = Proposal(inputs=self.old)
        self.resolved: Mapping[str, str] = {}
        self.verified: Verified | None = None
        self.outcomes: list[Outcome] = []
        self.notes: list[str] = []
        self.changed_files: tuple[Path, ...] = ()
        self.work_tree: Path | None = None

    @property
    def new(self) -> Inputs:
        return self.proposal.inputs

    @property
    def outcome(self) -> Outcome:
        return merge([self.proposal.outcome, *self.outcomes, (self.verified or Verified()).outcome])

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except SourceFailure as failure:
            self.outcomes.append(failure.outcome(self.source.name))

    def propose(self, target: str, resolved: Mapping[str, str] = {}) -> None:
        self.proposal, self.resolved = propose(self.source, self.old, target, resolved), resolved

    def recall(self, target: str, resolved: Mapping[str, str]) -> None:
        """Gives the verdicts of a bump that is still stopped, and proposes nothing."""
        self.proposal = Proposal(
            inputs=self.old, verdicts=propose(self.source, self.old, target, resolved).verdicts
        )

    def follow(self, leader: "Attempt", target: str) -> None:
        """Takes the patches that a person resolved for another source, if they apply here as written."""
        self.propose(target)
        if self.proposal.conflict and tree_with(self.source.store, target, leader.new.patches):
            self.take_patches_of(leader)

    def take_patches_of(self, other: "Attempt") -> None:
        verdicts = (
            msgspec.structs.replace(each, source=self.source.name) for each in other.proposal.verdicts
        )
        self.proposal = Proposal(
            inputs=self.old.at(self.new.commit, other.new.patches), verdicts=tuple(verdicts)
        )
        self.verified = None

    def advise(self, fix: str) -> None:
        """Replaces the advice on the first conflict."""
        first, *rest = self.proposal.outcome.findings
        later = (
            msgspec.structs.replace(finding, fix="--continue comes to this one next") for finding in rest
        )
        outcome = Outcome(findings=(msgspec.structs.replace(first, fix=fix), *later))
        self.proposal = msgspec.structs.replace(self.proposal, outcome=outcome)

    def report(self, *, dry_run: bool, group_passed: bool) -> BumpReport:
        upstream, old, new = self.source.upstream, self.old.commit, self.new.commit
        if self.changed_files:
            summary = f"moved from {short(old)} to {short(new)}"
        elif not group_passed:
            summary = f"stays at {short(old)}"
        elif dry_run and old != new:
            summary = f"would move from {short(old)} to {short(new)}; nothing was changed"
        else:
            summary = f"already at {short(old)}"
        return BumpReport(
            name=self.source.name,
            url=upstream.shown_url,
            old=self.pin,
            new=self.pin if old == new else self.source.pin_for(self.new),
            moved=bool(self.changed_files),
            gained=0 if old == new else upstream.count(old, new),
            lost=0 if old == new else upstream.count(new, old),
            patches=self.proposal.verdicts,
            commands=(self.verified or Verified()).commands,
            changed_files=self.changed_files,
            work_tree=self.work_tree,
            summary=f"{self.source.name}: {summary}",
            notes=tuple(self.notes),
            outcome=self.outcome,
        )
