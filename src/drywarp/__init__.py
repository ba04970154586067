"""A dry run for GPU libraries."""

import importlib
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from drywarp.api.arguments import Shared as Shared
    from drywarp.api.kernel import Kernel as Kernel
    from drywarp.api.module import Module as Module
    from drywarp.api.module import load as load
    from drywarp.api.report import Incomplete as Incomplete
    from drywarp.api.report import Report as Report
    from drywarp.system.errors import DrywarpError as DrywarpError

# Imported on first use, since every command imports this package and most need no NumPy.
_HOMES: Final = {
    "DrywarpError": "system.errors",
    "Incomplete": "api.report",
    "Kernel": "api.kernel",
    "Module": "api.module",
    "Report": "api.report",
    "Shared": "api.arguments",
    "load": "api.module",
}


def __getattr__(name: str) -> object:
    if name == "triton":
        return importlib.import_module(f"{__name__}.triton")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
