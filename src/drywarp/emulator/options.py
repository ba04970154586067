"""How a launch is run."""

import sys
from collections.abc import Callable
from typing import Final

import msgspec

WORKGROUP_INSTRUCTIONS: Final = 100_000_000  # with no workgroup ending, if the launch has no limit of its own


class Options(msgspec.Struct, frozen=True, kw_only=True):
    threads: int | None = None  # None: one for each core. It never changes values or findings.
    max_instructions: int | None = None  # for the whole launch, counted once for each wave
    output: Callable[[bytes], object] | None = None  # takes what kernels print; None: standard output
    # The rest show what a race could do on hardware, and serve to test the checks.
    checks: bool = True
    reverse: bool = False  # the last workgroup and the last wave run first
    late_loads: bool = False  # a load lands, and an LDS instruction runs, only when a wait forces it to

    def print(self, text: bytes) -> None:
        if text and self.output:
            self.output(text)
        elif text:
            sys.stdout.write(text.decode(errors="replace"))
