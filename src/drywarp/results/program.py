"""What came of running a program on the emulator."""

import msgspec

from drywarp.results.outcome import Outcome


class ProgramRun(msgspec.Struct, frozen=True):
    outcome: Outcome  # of the device alone
    code: int  # the program's, as a shell gives it: 128 + N for signal N
    is_excused: bool  # it may have failed only because the emulator did not do what it asked
