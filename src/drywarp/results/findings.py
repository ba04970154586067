"""What a stage found. These records are also the JSON that scripts read."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from enum import StrEnum

import msgspec


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"

    @property
    def rank(self) -> int:
        """0 is the worst."""
        return ("error", "warning", "note").index(self)


class Kind(StrEnum):
    REGISTER_HAZARD = "register-hazard"
    SPACING_HAZARD = "spacing-hazard"
    SHARED_RACE = "shared-race"
    GLOBAL_RACE = "global-race"
    OUT_OF_BOUNDS = "out-of-bounds"
    UNINITIALIZED_SHARED = "uninitialized-shared"
    UNINITIALIZED_GLOBAL = "uninitialized-global"
    USE_AFTER_FREE = "use-after-free"
    BARRIER_DIVERGENCE = "barrier-divergence"
    DEADLOCK = "deadlock"
    TRAP = "trap"
    WRONG_VALUE = "wrong-value"
    WRONG_ARCH = "wrong-arch"
    MISSING_ARCH = "missing-arch"
    OVER_BUDGET = "over-budget"
    RESOURCE_GROWTH = "resource-growth"
    MISSING_LIBRARY = "missing-library"
    MISSING_SYMBOL = "missing-symbol"
    IGNORED_OPTION = "ignored-option"
    COMPILER_WARNING = "compiler-warning"
    NO_TESTS = "no-tests"
    STEP_FAILED = "step-failed"
    PATCH_CONFLICT = "patch-conflict"
    STALE_FILE = "stale-file"
    POLICY = "policy"


class Site(msgspec.Struct, frozen=True, kw_only=True):
    """An instruction, or a line of a file."""

    role: str = ""  # its part in the finding, in a word: "load", "read"
    offset: int | None = None  # bytes from the kernel's first instruction
    instruction: str | None = None
    function: str | None = None  # set if the instruction is in a function that the kernel calls
    file: str | None = None
    line: int | None = None
    # Who ran the instruction, if the emulator did.
    workgroup: tuple[int, int, int] | None = None
    wave: int | None = None
    lane: int | None = None  # None for a scalar instruction


class Span(msgspec.Struct, frozen=True):
    """Instructions that run one after another, by the offsets of the first and the last."""

    first: int
    last: int


class Detail(msgspec.Struct, frozen=True):
    """A labelled fact, such as a failed step's command or its log. The text may span lines."""

    label: str
    text: str


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    kind: Kind
    severity: Severity
    message: str
    fix: str
    id: str  # from `stable_id`
    artifact: str | None = None
    arch: str | None = None
    kernel: str | None = None  # the symbol, not demangled
    count: int = 1
    sites: tuple[Site, ...] = ()
    rule: str | None = None
    distance: int | None = None  # instructions between the two sites
    address: str | None = None  # where in memory, such as "out[17]" or "LDS byte 256"
    path: tuple[Span, ...] = ()  # how execution gets from the first site to the second
    details: tuple[Detail, ...] = ()
    job: str | None = None
    accepted: str | None = None  # the baseline's reason, possibly empty, if the baseline holds this finding


def stable_id(kind: Kind, *facts: str | int | None) -> str:
    """An id from facts that a rebuild leaves alone: no offsets, line numbers, times or folders."""
    text = "\0".join(map(str, (kind, *facts)))
    return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=8).hexdigest()


def with_unique_ids(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Numbers findings that share an id, so that a baseline entry excuses one of them and no more."""
    seen: Counter[str] = Counter()
    unique = []
    for finding in findings:
        seen[finding.id] += 1
        nth = seen[finding.id]
        unique.append(finding if nth == 1 else msgspec.structs.replace(finding, id=f"{finding.id}-{nth}"))
    return tuple(unique)


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """By severity, then by how close the two sites are. Ties keep their order."""
    return tuple(sorted(findings, key=lambda finding: (finding.severity.rank, finding.distance or 0)))
