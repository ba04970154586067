"""Names the upstream commit at which a patch landed, or stopped merging."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from drywarp.sources.carry import Result, carry
from drywarp.sources.route import Route
from drywarp.sources.stack import Layer, Stack
from drywarp.system.git import Git


class Blame(NamedTuple):
    commit: str
    again: str | None = None  # if the conflict went away in between, the commit that brought it back


def blame(git: Git, stack: Stack, layer: Layer, target: str) -> Blame | None:
    """None if upstream alone neither drops nor breaks the patch, as when a person's resolution did."""
    layers = _with_its_foundations(stack.layers, layer)

    @cache
    def result_at(commit: str) -> Result:
        return carry(git, layers, commit)[-1].result

    def same_as_at_target(commit: str) -> bool:
        return result_at(commit) is result_at(target)

    if result_at(target) is Result.CARRIED:
        return None
    route = Route(git, stack.base, target, paths_of(layers))
    lasting = route.culprit(route.lasting(same_as_at_target), same_as_at_target).cause
    # On the way back to a fork and out again, a patch may fail for a while with no fault in the target.
    if result_at(target) is Result.EMPTY or route.goes_back:
        return Blame(lasting)
    first = route.culprit(route.first(same_as_at_target), same_as_at_target).cause
    return Blame(first, again=lasting if lasting != first else None)


def paths_of(layers: Sequence[Layer]) -> set[str]:
    return {path for layer in layers for path in layer.changes}


def _with_its_foundations(layers: Sequence[Layer], layer: Layer) -> list[Layer]:
    """Earlier patches matter only if they share a file with it, or with one that does."""
    needed = [layer]
    for earlier in reversed(layers[: layers.index(layer)]):
        if earlier.changes.keys() & paths_of(needed):
            needed.insert(0, earlier)
    return needed
