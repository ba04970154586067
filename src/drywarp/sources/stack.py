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
    commits = (
        git.attempt("rev-list", "--reverse", f"{base}..{_ref(base, patches)}", "--").stdout.decode().split()
    )
    if len(commits) != len(patches):
        commits = record_stack(git, base, patches, _apply_all(git, base, patches))
    trees = trees_of(git, [base, *commits])
    rows = zip(patches, [base, *commits], commits, trees[1:], changes_between(git, trees), strict=False)
    layers = (Layer(patch=p, parent=parent, commit=c, tree=t, changes=d) for p, parent, c, t, d in rows)
    return Stack(base=base, layers=tuple(layers))


def record_stack(git: Git, base: str, patches: Sequence[Patch], changes: Sequence[Changes]) -> list[str]:
    """For a caller that has seen each patch make these changes. `build_stack` then has nothing to apply."""
    steps = list(zip(map(read_authorship, patches), changes, strict=True))
    return write_commits(git, base, steps, _ref(base, patches))


def _ref(base: str, patches: Sequence[Patch]) -> str:
    return f"refs/drywarp/stacks/{stack_digest(base, patches)}"


def _apply_all(git: Git, base: str, patches: Sequence[Patch]) -> list[Changes]:
    steps = []
    with spare_index(git, base, patches) as index:
        for patch in patches:
            try:
                steps.append(index.apply(patch))
            except DoesNotApply as reason:
                headline, _, more = str(reason).partition("\n")
                raise SourceFailure(
                    Kind.PATCH_CONFLICT,
                    f"{patch.name} does not apply at {short(base)}: {headline}",
                    fix="mend or remove the patch; or delete the pin from drywarp.lock, run `drywarp source "
                    "sync --to REF` with the commit that the patch fits, and bump from there",
                    about=patch.name,
                    details=(Detail("git says", more),) if more else (),
                ) from None
    return steps


def tree_with(git: Git, base: str, patches: Sequence[Patch]) -> str | None:
    """The tree that the patches give as written, or None if one of them does not apply."""
    try:
        return trees_of(git, [build_stack(git, base, patches).head])[0]
    except SourceFailure:
        return None
