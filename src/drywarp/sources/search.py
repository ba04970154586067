"""Where a stack stops working: the first bad commit for `bisect`, the last good one for `--furthest`."""

from enum import StrEnum

import msgspec

from drywarp.manifest.records import Manifest
from drywarp.results.outcome import Outcome, incomplete
from drywarp.sources.blame import paths_of
from drywarp.sources.carry import Step, carried_patches, carry
from drywarp.sources.failure import SourceFailure, short
from drywarp.sources.inputs import Inputs
from drywarp.sources.pinned import PinnedSource
from drywarp.sources.proposal import propose, stack_at
from drywarp.sources.route import Route
from drywarp.sources.verify import Verified, verify


class Breaks(StrEnum):
    PATCHES = "patches"
    VERIFY = "verify"


class Bisection(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    upstream_commit: str | None = None
    breaks: Breaks | None = None
    summary: str
    outcome: Outcome = Outcome()


class Undecided(Exception):
    """`verify` failed for a reason that no commit is to blame for."""

    def __init__(self, commit: str, verified: Verified) -> None:
        causes = [finding.message for finding in verified.outcome.findings]
        reasons = (
            f"no commit is named, since this is an infrastructure failure: {cause}" for cause in causes
        )
        self.outcome = incomplete(*reasons, *verified.outcome.coverage.unchecked)
        super().__init__(f"verify could not judge {short(commit)}")


class Search:
    """Tries commits between a pin and a target, each at most once."""

    def __init__(self, source: PinnedSource, old: Inputs, target: str) -> None:
        self._source, self._old, self._target = source, old, target
        self._layers = stack_at(source, old).layers
        source.upstream.fetch(target)
        source.upstream.fetch_between(old.commit, target)
        self._route = Route(source.store, old.commit, target, paths_of(self._layers))
        self._steps: dict[str, list[Step]] = {}
        self.verified: dict[str, Verified] = {}

    def conflicts(self, commit: str) -> bool:
        if commit not in self._steps:
            self._steps[commit] = carry(self._source.store, self._layers, commit)
        return any(step.failed for step in self._steps[commit])

    def is_broken(self, commit: str) -> bool:
        if self.conflicts(commit):
            return True
        if commit not in self.verified:
            patches = carried_patches(self._source.store, commit, self._steps[commit])
            self.verified[commit] = verify(self._source, self._old.at(commit, patches))
        if not self.verified[commit].judges_the_code:
            raise Undecided(commit, self.verified[commit])
        return not self.verified[commit].passed

    def first_bad(self) -> tuple[str, str]:
        """The commit that was tried, and the one to name. The target must be broken, and the pin not."""
        route = self._route
        number = self._first_broken(route.first(self.conflicts) if self.conflicts(self._target) else None)
        by_conflict = self.conflicts(route.stops[number].commit)
        return route.culprit(number, self.conflicts if by_conflict else self.is_broken)

    def last_good(self) -> tuple[str, str | None]:
        """The furthest commit that works, which may be the pin; and the next one, if that is not the end."""
        route = self._route
        if not self.is_broken(self._target):
            return self._target, None
        number = self._first_broken(route.lasting(self.conflicts) if self.conflicts(self._target) else None)
        return route.stops[number - 1].commit if number else route.start, route.stops[number].commit

    def why_broken(self, commit: str) -> Outcome:
        if self.conflicts(commit):
            return propose(self._source, self._old, commit).outcome
        return self.verified[commit].outcome

    def _first_broken(self, conflict: int | None) -> int:
        """Merges are cheap and `verify` is not, so it runs only before the conflict."""
        route = self._route
        if conflict is None:
            return route.halve(self.is_broken, -1, len(route.stops) - 1)
        if conflict == 0 or not self.is_broken(route.stops[conflict - 1].commit):
            return conflict
        return route.halve(self.is_broken, -1, conflict - 1)


def bisect(manifest: Manifest, name: str, to: str | None) -> Bisection:
    source = PinnedSource(manifest, name)
    with source.held():
        try:
            return _bisect(source, to)
        except SourceFailure as failure:
            return Bisection(name=name, summary=f"{name}: not bisected", outcome=failure.outcome(name))
        except Undecided as undecided:
            return Bisection(name=name, summary=f"{name}: {undecided}", outcome=undecided.outcome)


def _bisect(source: PinnedSource, to: str | None) -> Bisection:
    name, pin = source.name, source.required_pin()
    target = source.target(to)
    search = Search(source, source.inputs(pin, pin.commit), target)
    if not search.is_broken(target):
        passes = " and verify passes" if source.settings.verify else ""
        return Bisection(name=name, summary=f"{name}: at {short(target)} the patches apply{passes}")
    if search.is_broken(pin.commit):
        summary = f"{name}: verify fails at the pin itself, so no later commit is to blame"
        return Bisection(
            name=name, breaks=Breaks.VERIFY, summary=summary, outcome=search.why_broken(pin.commit)
        )
    tried, commit = search.first_bad()
    breaks = Breaks.PATCHES if search.conflicts(tried) else Breaks.VERIFY
    what = "the patches stop applying" if breaks is Breaks.PATCHES else "verify starts to fail"
    summary = f"{name}: {what} {'at' if tried == commit else 'without'} {source.upstream.describe(commit)}"
    outcome = search.why_broken(tried)
    return Bisection(name=name, upstream_commit=commit, breaks=breaks, summary=summary, outcome=outcome)
