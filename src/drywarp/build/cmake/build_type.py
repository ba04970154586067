"""CMake accepts any build type, and builds one that it does not know with no flags at all."""

import re
from typing import Final

from drywarp.build.cmake.evidence import BUILD_TYPE, Configured, Verdict
from drywarp.system.errors import did_you_mean

_STANDARD: Final = ("Debug", "Release", "RelWithDebInfo", "MinSizeRel")
_FLAGS_OF_A_TYPE: Final = re.compile(r"CMAKE_(?:C|CXX|CUDA|HIP|Fortran)_FLAGS_(?!INIT$)([A-Z\d_]+)")


def traces_of(build_type: str) -> str:
    """A regular expression for the statements that `unknown_build_type` reads."""
    return rf"CMAKE_\w+_FLAGS_\w+|(?i:{re.escape(build_type or BUILD_TYPE)})"


def unknown_build_type(asked: str, configured: Configured) -> Verdict | None:
    observed, upper = configured.observed, asked.upper()
    flags = [f"CMAKE_{language}_FLAGS_{upper}" for language in observed.languages]
    if upper in ("", "NONE", *map(str.upper, _STANDARD)) or not flags:
        return None
    if any(observed.final.get(name, "").strip() for name in flags):
        return None
    for statement in (
        each for name in flags for each in observed.mentions[name] if observed.in_project(each)
    ):
        if statement.cmd == "set" and "CACHE" in statement.args[2:] and statement.args[1]:
            cause = f"project() had already made {statement.args[0]} empty, so it is built with no flags"
            return Verdict("build-type-flags", cause, "set them before project(), or with FORCE", statement)
    named = [each for word, found in observed.mentions.items() if word.upper() == upper for each in found]
    if any(each.cmd in ("if", "elseif") or "CONFIG" in " ".join(each.args) for each in named):
        return None  # the project gives it a meaning in another way
    known = {name.upper(): name for name in _STANDARD}
    for name in (*configured.cache, *observed.mentions):
        if (match := _FLAGS_OF_A_TYPE.fullmatch(name)) and match[1] != upper and not name.endswith("_INIT"):
            known.setdefault(match[1], match[1])
    hint = did_you_mean(asked, known.values())
    cause = f"the project does not know this build type, so it is built with no flags; {hint}"
    return Verdict("unknown-build-type", cause, f"the known ones are {', '.join(known.values())}")
