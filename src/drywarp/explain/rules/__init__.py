"""The built-in rules. On any one line the first match wins, so the order of these tables matters."""

from typing import Final

from drywarp.explain.rules import ci, general, harnesses, noise, outages, tools, wrappers

BUILTIN_RULES: Final = (
    *ci.RULES,
    *harnesses.RULES,  # a test's name or assertion may quote any message
    *noise.QUOTATIONS,  # and so may source code, a command or a warning
    *outages.RULES,
    *wrappers.RULES,
    *tools.RULES,
    *noise.RULES,
    *general.RULES,
)
WAITS: Final = outages.WAITS
