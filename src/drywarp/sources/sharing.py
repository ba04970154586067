"""Keeps a bump from breaking another source that uses the same patch folder."""

from collections.abc import Sequence

from drywarp.results.findings import Kind
from drywarp.sources.attempt import Attempt
from drywarp.sources.failure import SourceFailure
from drywarp.sources.inputs import Inputs
from drywarp.sources.pinned import PinnedSource
from drywarp.sources.stack import tree_with


def agree_on_patches(moving: Sequence[Attempt]) -> None:
    """Finds one set of files that gives every source its own tree, whether its pin moves or stays."""
    first = moving[0]
    if all(attempt.new.patches == first.old.patches for attempt in moving):
        return
    wanted: dict[str, tuple[PinnedSource, Inputs]] = {a.source.name: (a.source, a.new) for a in moving}
    for other in first.source.sharers():
        if other.name not in wanted and (pin := other.pin()):
            other.upstream.fetch(pin.commit)
            wanted[other.name] = other, other.inputs(pin, pin.commit)
    for candidate in moving:
        harmed = [name for name, (source, inputs) in wanted.items() if _harms(candidate, source, inputs)]
        if not harmed:
            for attempt in moving:
                if attempt.new.patches != candidate.new.patches:
                    attempt.take_patches_of(candidate)
            return
    raise SourceFailure(
        Kind.PATCH_CONFLICT,
        f"{first.source.settings.patches} is shared, and the patches that {candidate.source.name} needs "
        f"would break or change {', '.join(harmed)}",
        fix="bump them together, with no NAME; or give each source a patch folder of its own",
        about="shared patches",
    )


def _harms(candidate: Attempt, source: PinnedSource, inputs: Inputs) -> bool:
    if inputs.patches == candidate.new.patches:
        return False
    own, shared = (tree_with(source.store, inputs.commit, each.patches) for each in (inputs, candidate.new))
    return own is not None and own != shared
