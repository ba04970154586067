"""A recipe as a Mermaid flowchart, in which each recipe that it needs is a sub-flow."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Final

from drywarp.generate.files import NOTICE
from drywarp.generate.recipes import Entries, Entry, step_commands

_LONGEST_LABEL: Final = 70


def flowchart(entries: Entries, entry: Entry) -> str:
    flows = [entry]
    seen = {entry.skill}
    for each in flows:
        for need in (entries[key] for key in each.needs):
            flows += [] if need.skill in seen else [need]
            seen.add(need.skill)
    ids = {each.skill: f"flow{number}" for number, each in enumerate(flows)}
    lines = ["flowchart TD", f"  %% {NOTICE}"]
    for each in reversed(flows[1:]):
        lines += [f"  subgraph {ids[each.skill]} [{_label(each.title)}]"]
        lines += [*(f"    {line}" for line in _chain(each, ids[each.skill])), "  end"]
    own = [f"flow0_{number}" for number, _ in enumerate(_stages(entry))]
    lines += (f"  {line}" for line in _chain(entry, "flow0"))
    for each in flows:
        lines += (
            f"  {ids[entries[key].skill]} --> {own[0] if each is entry else ids[each.skill]}"
            for key in each.needs
        )
    lines += [f'  {own[-1]} --> passed(["passed"])', '  stop(["stop, and report the first error"])']
    lines += (
        f"  {node} -. fails .-> stop" for node in (*(ids[entries[key].skill] for key in entry.needs), *own)
    )
    return "\n".join([*lines, ""])


def _stages(entry: Entry) -> list[str]:
    stages = [f"sync {', '.join(entry.sources)}"] if entry.sources else []
    for number, step in enumerate(entry.steps, 1):
        what = step_commands(entry, step)[0] if step.run else step.kind
        stages.append(f"step {number}: {step.name or what}")
    if entry.artifacts:
        stages += ["audit", "scan"] if entry.scanned else ["audit"]
    return stages or [f"{entry.title} has no steps of its own"]


def _chain(entry: Entry, prefix: str) -> Iterator[str]:
    nodes = {f"{prefix}_{number}": stage for number, stage in enumerate(_stages(entry))}
    yield from (f"{node}[{_label(stage)}]" for node, stage in nodes.items())
    yield from (f"{first} --> {second}" for first, second in pairwise(nodes))


def _label(text: str) -> str:
    short = text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 3] + "..."
    return '"' + re.sub(r"[^\w .,:/=+-]", lambda found: f"#{ord(found[0])};", short) + '"'
