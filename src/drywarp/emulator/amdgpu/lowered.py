"""One instruction as the core runs it, before it has a place in a program."""

from typing import Any

import msgspec

from drywarp.emulator.native.handlers import Handler


class Lowered(msgspec.Struct, frozen=True):
    handler: Handler | str  # generated, or the name of an entry of the core
    operands: tuple[int, ...] = ()
    fields: dict[str, Any] = {}  # of `core.state.Op`
    site: dict[str, int] = {}  # of `engine.access.Site`
    combine: Handler | None = None
    table: tuple[int, ...] = ()
    loads_to_lds: bool = False
