"""Merges a stack onto another upstream commit, and works out the patch files that it would have there."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto

import msgspec

from drywarp.sources.apply import spare_index
from drywarp.sources.export import require_faithful, with_new_diff
from drywarp.sources.merge import Merged, merge
from drywarp.sources.objects import changes_between, trees_of
from drywarp.sources.patch import Patch
from drywarp.sources.stack import Layer, record_stack
from drywarp.system.git import Git


class Result(Enum):
    CARRIED = auto()
    EMPTY = auto()  # upstream already has the change
    CONFLICT = auto()
    BLOCKED = auto()


class Step(msgspec.Struct, frozen=True, kw_only=True):
    layer: Layer
    result: Result
    onto: str  # the tree before this patch
    merged: Merged

    @property
    def failed(self) -> bool:
        return self.result in (Result.CONFLICT, Result.BLOCKED)

    @property
    def tree(self) -> str:
        """The tree after this patch. One that failed is left out."""
        return self.onto if self.failed else self.merged.tree


def carry(git: Git, layers: Sequence[Layer], target: str, resolved: Mapping[str, str] = {}) -> list[Step]:
    """Tries every patch, also after a failure. `resolved` holds the trees that a person made, by patch."""
    [tree] = trees_of(git, [target])
    what_if = None
    steps = []
    for layer in layers:
        resolution = resolved.get(layer.patch.name)
        merged = Merged(tree=resolution) if resolution else merge(git, layer, tree)
        result = (
            Result.CONFLICT if not merged.clean else Result.EMPTY if merged.tree == tree else Result.CARRIED
        )
        if what_if:
            result = what_if.judge(layer, result)
        elif result is Result.CONFLICT:
            what_if = _WhatIf(git, layer, tree)
        steps.append(Step(layer=layer, result=result, onto=tree, merged=merged))
        tree = steps[-1].tree
    return steps


class _WhatIf:
    """Tells a patch's own conflict from one that it inherits, by following two other lines of merges."""

    def __init__(self, git: Git, failed: Layer, onto: str) -> None:
        self._git = git
        [self._without] = trees_of(git, [failed.parent])  # the old pin, less the patches that failed
        self._forced = merge(git, failed, onto, patch_wins=True).tree  # the new one, with them forced in

    def judge(self, layer: Layer, result: Result) -> Result:
        alone, forced = merge(self._git, layer, self._without), merge(self._git, layer, self._forced)
        needs_failed_patch = not alone.clean or alone.tree == self._without
        # A patch that undoes a failed one merges to nothing, yet it has not landed.
        if result is not Result.CARRIED and needs_failed_patch and forced.clean:
            result = Result.BLOCKED
        if not forced.clean:
            forced = merge(self._git, layer, self._forced, patch_wins=True)
        self._forced = forced.tree
        if alone.clean and result in (Result.CARRIED, Result.EMPTY):
            self._without = alone.tree
        return result


def carried_patches(git: Git, target: str, steps: Sequence[Step]) -> list[Patch]:
    """A patch keeps its bytes only if, as written, it gives exactly what the merge gave."""
    carried = [step for step in steps if step.result is Result.CARRIED]
    if not carried:
        return []
    wanted = changes_between(git, [carried[0].onto, *(step.tree for step in carried)])
    patches = []
    with spare_index(git, target, [step.layer.patch for step in carried], also=wanted) as index:
        for step, changes in zip(carried, wanted, strict=True):
            patch = step.layer.patch
            if not index.gives(patch, changes, known=step.layer.changes):
                patch = with_new_diff(git, patch, step.onto, step.tree)
                require_faithful(index, patch, changes)
            index.advance(changes)
            patches.append(patch)
    record_stack(git, target, patches, wanted)
    return patches
