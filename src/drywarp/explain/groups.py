"""Gathers the logs that failed for one reason."""

import re
from collections.abc import Iterable
from typing import Final

from drywarp.explain.log import Explanation
from drywarp.explain.rule import Cause

# What differs between two jobs that meet the same fault.
_INCIDENTAL: Final = re.compile(
    r"""(?<![^\s'"(=])(?:[A-Za-z]:)?(?:[\w.+~-]*[/\\])+  # folders
      | \b0x[0-9a-f]{6,}\b | ==\d+== | \(\d+\)(?=\ panicked)  # addresses, processes and threads
      | \b\d+(?:\.\d+)?\ ?(?:ms|s|sec|seconds)\b  # durations
      | ^\d+/\d+\ Test\ +\#\d+ | \[\ *\d+%\]  # a test's place in the run
      | \b(?:gfx[0-9a-f]{3,4}|(?:sm|compute)_\d+[af]?)\b""",
    re.VERBOSE,
)


def group(explanations: Iterable[Explanation]) -> list[list[Explanation]]:
    """The largest group first. Logs that show no failure are left out."""
    groups: dict[tuple[object, ...], list[Explanation]] = {}
    for explanation in explanations:
        if explanation.line is not None:
            groups.setdefault(_reason(explanation), []).append(explanation)
    return sorted(groups.values(), key=len, reverse=True)


def _reason(explanation: Explanation) -> tuple[object, ...]:
    """An outage is one reason however it is worded. Two faults in the code are two."""
    if explanation.cause is Cause.INFRASTRUCTURE:
        return explanation.cause, explanation.summary or explanation.rule
    return explanation.cause, explanation.rule, _INCIDENTAL.sub("", explanation.summary or explanation.text)
