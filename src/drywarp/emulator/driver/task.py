"""What the driver needs to know of a launch, whichever architecture it is for."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from drywarp.emulator.backend import Extent
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.state import Launch, Wave
from drywarp.emulator.flags import Flow
from drywarp.results.findings import Kind, Severity, Site


class Wording(NamedTuple):
    """The texts may name {place}, {first}, {second}, {first_does}, {second_does} and {wait}."""

    kind: Kind | None  # None for a race, whose kind follows from the memory
    rule: str
    message: str
    fix: str
    severity: Severity = Severity.ERROR


class Task(Protocol):
    core: str  # the module of the compiled entries
    artifact: str
    arch: str
    kernel: str
    digest: str  # of the kernel's instructions
    grid: Extent  # in workgroups
    is_compiled: bool  # and not written by hand
    wordings: Mapping[Cause, Wording]
    shared_name: str  # what the architecture calls shared memory

    @property
    def marks(self) -> bytes:
        """`Launch.marks`, as far as the code shows them."""

    @property
    def flows(self) -> Sequence[Flow]: ...

    @property
    def has_loops(self) -> bool: ...

    @property
    def runnable(self) -> np.ndarray:
        """For each instruction, whether it counts towards the share that ran."""

    def prepare(self, launch: Launch) -> None:
        """Fills in the code, the geometry and the architecture's part. The way to run is set already."""

    def serve(self, wave: Wave) -> bytes | None:
        """At a NEEDS_HOST stop. Returns what the wave prints, or None if it asks for what is not modelled.

        A launch may be run several times, so `prepare` must undo whatever this changes.
        """

    def add_code(self, address: int) -> bool:
        """After a jump to code that was not decoded. It renumbers the instructions. False if there is none."""

    def site(self, instruction: int) -> Site: ...

    def refusal(self, instruction: int) -> str: ...

    def register_name(self, number: int) -> str: ...

    def wait_text(self, counts: int) -> str: ...
