"""When each piece of work began and ended."""

import msgspec


class StepTime(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    started: float  # seconds since 1970, as `time.time` counts them
    ended: float
    stopped: bool = False  # it failed, or lacked a tool, and nothing after it ran
    reused: bool = False  # the times are those of an earlier run
