"""A patch stack as commits: one for each patch, on an upstream commit."""

from collections.abc import Sequence

import msgspec

from drywarp.results.findings import Detail, Kind
from drywarp.sources.apply import DoesNotApply, spare_index
from drywarp.sources.failure import SourceFailure, short
from drywarp.sources.inputs import stack_digest
from drywarp.sources.mail import read_authorship
from drywarp.sources.objects import Changes, changes_between, trees_of, write_commits
from drywarp.sources.patch import Patch
from drywarp.system.git import Git


class Layer(msgspec.Struct, frozen=True, kw_only=True):
    patch: Patch
    parent: str
    commit: str
    tree: str
    changes: Changes


class Stack(msgspec.Struct, frozen=True, kw_only=True):
    base: str
    layers: tuple[Layer, ...]

    @property
    def head(self) -> str:
        return self.layers[-1].commit if self.layers else self.base

    @property
    def patches(self) -> tuple[Patch, ...]:
        return tuple(layer.patch for layer in self.layers)


def build_stack(git: Git, base: str, patches: Sequence[Patch]) -> Stack:
    """Applies every patch or raises. No work tree is touched, and a ref remembers the result."""
    if not patches:
        return Stack(base=base, layers=())
    ref = f"refs/drywarp/stacks/{stack_digest(base, patches)}"
    commits = git.attempt("rev-list", "--reverse", f"{base}..{ref}", "--").stdout.decode().split()
    if len(commits) != len(patches):
        steps = list(zip(map(read_authorship, patches), _apply_all(git, base, patches), strict=True))
        commits = write_commits(git, base, steps, ref)
    trees = trees_of(git, [base, *commits])
    rows = zip(patches, [base, *commits], commits, trees[1:], changes_between(git, trees), strict=False)
    layers = (Layer(patch=p, parent=parent, commit=c, tree=t, changes=d) for p, parent, c, t, d in rows)
    return Stack(base=base, layers=tuple(layers))


def _apply_all(git: Git, base: str, patches: Sequence[Patch]) -> list[Changes]:
    steps = []
    with spare_index(git, base, patches) as index:
        for patch in patches:
            try:
                if not (changes := index.apply(patch)):
                    raise DoesNotApply("it changes nothing")
            except DoesNotApply as reason:
                headline, _, more = str(reason).partition("\n")
                raise SourceFailure(
                    Kind.PATCH_CONFLICT,
                    f"{patch.name} does not apply at {short(base)}: {headline}",
                    fix="mend or remove the patch; or pin the commit that it fits, and bump from there",
                    about=patch.name,
                    details=(Detail("git says", more),) if more else (),
                ) from None
            steps.append(changes)
    return steps


def tree_with(git: Git, base: str, patches: Sequence[Patch]) -> str | None:
    """The tree that the patches give as written, or None if one of them does not apply."""
    try:
        return trees_of(git, [build_stack(git, base, patches).head])[0]
    except SourceFailure:
        return None
