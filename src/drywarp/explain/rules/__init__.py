"""The built-in rules. On any one line the first match wins, so the order of these tables matters."""

from typing import Final

from drywarp.explain.rules import ci, general, harnesses, noise, outages, tools, wrappers

FRAME_RULES: Final = ci.RULES  # a project's rules come between these two
OUTPUT_RULES: Final = (
    *harnesses.RULES,  # a test's name or assertion may quote any message
    *noise.QUOTATIONS,  # and so may source code, a command or a warning
    *outages.WRITE_FAILURES,
    *tools.SOURCE_FAULTS,  # and an error in the source
    *outages.RULES,
    *wrappers.RULES,
    *tools.RULES,
    *noise.RULES,
    *general.RULES,
)
WAITS: Final = outages.WAITS
