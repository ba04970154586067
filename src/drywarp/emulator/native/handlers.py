"""Native functions that are generated when a kernel first needs them."""

import functools
import hashlib
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Final, NamedTuple

from llvmlite import binding

from drywarp.emulator.native import machine
from drywarp.emulator.native.cache import cached, source_digest


class Handler(NamedTuple):
    """`define(module, name, form)` adds a function of that name to an `llvmlite.ir.Module`.

    The function may depend only on `form`, whose repr must be stable, and on the source of the module that
    holds `define` with its imports: those are its key in the cache.
    """

    define: Callable[[Any, str, Any], None]
    form: Hashable


LOADED: Final[dict[Handler, int]] = {}


def addresses(handlers: Iterable[Handler]) -> dict[Handler, int]:
    wanted = set(handlers)
    with machine.LOCK:
        new = {handler: _symbol(handler) for handler in wanted if handler not in LOADED}
        codes = [
            cached(_folder(handler), symbol, functools.partial(_compile, handler, symbol))
            for handler, symbol in new.items()
        ]
        for code in codes:
            machine.load(code)
        LOADED.update({handler: machine.address_of(symbol) for handler, symbol in new.items()})
        return {handler: LOADED[handler] for handler in wanted}


def _folder(handler: Handler) -> str:
    return f"{machine.identity()}/{source_digest(handler.define.__module__)}"


def _symbol(handler: Handler) -> str:
    key = f"{handler.define.__module__} {handler.define.__qualname__} {handler.form!r}"
    return f"handler_{hashlib.blake2b(key.encode(), digest_size=12).hexdigest()}"


def _compile(handler: Handler, symbol: str) -> bytes:
    from llvmlite import ir  # a warm cache never needs it

    module = ir.Module()
    handler.define(module, symbol, handler.form)
    return machine.object_code(binding.parse_assembly(str(module)))
