"""What the picture of a race or a hazard shows: who acts, in what order, and what is missing between."""

import re
from typing import Final, Literal, NamedTuple

import msgspec

from drywarp.results.findings import Finding, Kind, Site


class Actor(msgspec.Struct, frozen=True):
    name: str
    within: str = ""


class Moment(msgspec.Struct, frozen=True, omit_defaults=True):
    what: Literal["site", "missing", "present", "lands"]
    actor: int | None = None  # None if it concerns both
    text: str = ""
    code: str = ""  # the instruction or call that would supply what is missing
    site: int | None = None


class Picture(msgspec.Struct, frozen=True, kw_only=True):
    actors: tuple[Actor, ...]  # one or two
    subject: str  # what they contend for
    moments: tuple[Moment, ...]  # in time


class Shape(NamedTuple):
    """A finding has the first shape whose rule it cites and whose words are in its message."""

    rule: str  # a pattern
    words: str
    missing: str
    owed_by: int | None = None  # the first side, the second, or both
    present: str = ""  # what orders them, and is not enough
    lands: str = ""  # set if the first access is still under way at the second


_FLAG: Final = "the flag is written, and read"
SHAPES: Final = (
    Shape("R[127]", "on entry", "wait", 0, lands="a caller's load lands"),
    Shape("R[127]", "", "wait", 0, lands="the load lands"),
    Shape(r"[SM]\d+", "", "wait states", 0, lands="the first one finishes"),
    Shape("W1|P3", "no barrier", "barrier"),
    Shape("P2", "", "warp barrier"),
    Shape("W3", "", "wait", 0, "the barrier, which does not wait for memory", "the access completes"),
    Shape("W5", "may land at", "wait", 0, lands="the access completes"),
    Shape("W5|P6", "", "wait", 0, lands="the copy lands"),
    Shape("W9", "L2 cache", "write-back", 0, _FLAG, "the write leaves the cache"),
    Shape("W9", "in flight", "wait", 0, _FLAG, "the access completes"),
    Shape("W9", "", "wait", 0, "a barrier, then another wave writes the flag", "the access completes"),
    Shape("W10", "", "cache invalidation", 1, _FLAG),
    Shape("W11", "", "single writer, or an atomic"),
    Shape("W12", "in flight", "wait", 0, lands="the access completes"),
    Shape("W12", "", "vector load in place of the scalar one", 1),
    Shape("P7", "", "device scope on both sides"),
    Shape("P8", "no acquire", "acquire", 1, _FLAG),
    Shape("P8", "no release|relaxed flag", "release", 0, _FLAG),
    Shape("W1|P8", "nothing to order", "hand-off through a flag"),
    Shape("", "another stream", "event, and a wait for it"),
)
_PICTURED: Final = (
    *(Kind.SHARED_RACE, Kind.GLOBAL_RACE, Kind.REGISTER_HAZARD, Kind.SPACING_HAZARD),
    Kind.USE_AFTER_FREE,  # if it is a race between streams
)
_REGISTER: Final = re.compile(r"\b(?:[vsa]\d+|vcc(?:_lo|_hi)?|exec(?:_lo|_hi)?|m0)\b", re.IGNORECASE)
_CODE: Final = re.compile(r"`([^`]+)`")


class StreamSide(NamedTuple):
    name: str  # of a kernel or a call
    stream: str


def stream_sides(finding: Finding) -> list[StreamSide]:
    """The two sides of a race between streams. Any other finding has none."""
    texts = (each.text for each in finding.details if each.label in ("first", "second"))
    return [StreamSide(*text.rpartition(", on ")[::2]) for text in texts if ", on " in text]


def picture_of(finding: Finding) -> Picture | None:
    shape = (
        next((each for each in SHAPES if _fits(each, finding)), None) if finding.kind in _PICTURED else None
    )
    if shape is None or not finding.sites:
        return None
    actors = _actors(finding)
    last = len(actors) - 1
    owed_by = 0 if not last else shape.owed_by
    missing = Moment("missing", owed_by, shape.missing, _remedy(finding))
    present = [Moment("present", text=shape.present)] if shape.present else []
    between = [*present, missing] if shape.owed_by else [missing, *present]
    moments = (
        Moment("site", 0, site=0),
        *between,
        Moment("site", last, site=len(finding.sites) - 1),
        *([Moment("lands", text=shape.lands)] if shape.lands else []),
    )
    register = _REGISTER.search(finding.message)
    subject = finding.address or (register[0] if register else "registers")
    return Picture(actors=actors, subject=subject, moments=moments)


def _fits(shape: Shape, finding: Finding) -> bool:
    return bool(re.fullmatch(shape.rule, finding.rule or "") and re.search(shape.words, finding.message))


def _remedy(finding: Finding) -> str:
    """The first piece of code in the fix, with any more wait states. A fix that forbids something names none."""
    first, *more = _CODE.findall(finding.fix) or [""]
    return "" if "do not" in finding.fix else "; ".join([first, *(each for each in more if "s_nop" in each)])


def _actors(finding: Finding) -> tuple[Actor, ...]:
    if sides := stream_sides(finding):
        return tuple(Actor(side.stream, side.name) for side in sides)
    is_nvidia = (finding.arch or "").startswith("sm_")
    first, second = (_levels(site, is_nvidia) for site in (finding.sites[0], finding.sites[-1]))
    if not first:
        return (Actor("any wave"),)
    depth = 3 if is_nvidia or finding.rule == "W11" else 2  # AMD orders whole waves
    for level, (one, other) in enumerate(list(zip(first, second, strict=False))[:depth]):
        if one != other:
            return tuple(
                Actor(each[level], ", ".join(each[:level] + each[level + 1 :])) for each in (first, second)
            )
    if finding.rule == "W11":
        return tuple(Actor(name, ", ".join(first[:2])) for name in ("one lane", "another lane"))
    return (Actor(first[:depth][-1], ", ".join(first[:depth][:-1])),)


def _levels(site: Site, is_nvidia: bool) -> list[str]:
    """Who ran it, from the workgroup down. The scan names nobody."""
    units = ("block", "warp", "lane") if is_nvidia else ("workgroup", "wave", "lane")
    numbers = (site.workgroup and f"({','.join(map(str, site.workgroup))})", site.wave, site.lane)
    return [f"{unit} {number}" for unit, number in zip(units, numbers, strict=True) if number is not None]
