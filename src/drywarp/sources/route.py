"""The upstream commits between two pins, and searches along them that need no checkout."""

import bisect
from collections.abc import Callable, Collection
from typing import Final, NamedTuple

from drywarp.system.git import Git, Settings

Test = Callable[[str], bool]  # of a commit
_MOST_SAMPLES: Final = 64


class Stop(NamedTuple):
    commit: str
    cause: str  # the commit itself going forwards; going backwards, the one that is left behind


class Route:
    """Back along first parents to where the two meet, then forwards. `start` is not one of the stops.

    A test is tried at the commits that touch `paths`, so a change that comes and goes is seen. The gaps
    between those are halved, so a change that no path hinted at, as after a rename, is found too.
    """

    def __init__(self, git: Git, start: str, end: str, paths: Collection[str] = ()) -> None:
        self._git, self._paths = git.using(Settings.NONE, GIT_LITERAL_PATHSPECS="1"), paths
        self.start = start
        fork = git.attempt("merge-base", start, end).stdout.decode().strip()
        back, forth = (self._line(fork, tip) if fork else [] for tip in (start, end))
        self.stops = [Stop(*pair) for pair in zip([*back[1:], fork], back, strict=False)]
        self.stops += [Stop(commit, commit) for commit in reversed(forth if fork else [end])]
        self.goes_back = bool(back)
        touching = {
            commit for tip in (start, end) if fork and paths for commit in self._line(fork, tip, paths)
        }
        hints = [number for number, stop in enumerate(self.stops) if stop.cause in touching]
        self._hints = hints[:: len(hints) // _MOST_SAMPLES + 1]

    def first(self, test: Test) -> int:
        """The first stop at which the test holds. It must hold at the end, and not at the start."""
        low = -1
        for high in [*self._hints, len(self.stops) - 1]:
            if test(self.stops[high].commit):
                break
            low = high
        if high - 1 == low or not test(self.stops[high - 1].commit):
            return high
        return self.halve(test, low, high - 1)

    def lasting(self, test: Test) -> int:
        """The stop from which the test holds all the way to the end."""
        low, high = -1, len(self.stops) - 1
        for hint in reversed(self._hints):
            if hint == 0 or not test(self.stops[hint - 1].commit):
                low = hint - 1
                break
            high = hint - 1
        return low + 1 if test(self.stops[low + 1].commit) else self.halve(test, low + 1, high)

    def halve(self, test: Test, low: int, high: int) -> int:
        """Plain bisection, for a test that fails at `low` (-1 is the start) and holds at `high`."""
        return bisect.bisect_left(self.stops, True, low + 1, high, key=lambda stop: test(stop.commit))

    def culprit(self, number: int, test: Test) -> Stop:
        """The stop; or, if it is a merge, the commit on the merged branch that made the test hold."""
        stop = self.stops[number]
        parents = self._git.text("rev-parse", f"{stop.cause}^@").split()
        for branch in parents[1:] if stop.commit == stop.cause else ():
            fork = self._git.attempt("merge-base", parents[0], branch).stdout.decode().strip()
            if fork and test(branch) and not test(fork):
                side = Route(self._git, fork, branch, self._paths)
                return side.culprit(side.first(test), test)
        return stop

    def _line(self, since: str, until: str, paths: Collection[str] = ()) -> list[str]:
        if since == until:
            return []
        named = "".join(f"{path}\n" for path in paths if "\n" not in path).encode(errors="surrogateescape")
        request = f"{since}..{until}\n--\n".encode() + named
        return self._git.text("rev-list", "--first-parent", "--stdin", stdin=request).split()
