"""Finds the options that a superbuild keeps from its external projects."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Final

from drywarp.build.cmake.evidence import Configured, Verdict
from drywarp.build.cmake.tree import Cache
from drywarp.build.cmake.values import carries

_SHAPES_THE_CODE: Final = re.compile(r"CMAKE_BUILD_TYPE|CMAKE_\w+_(?:FLAGS|ARCHITECTURES)|BUILD_SHARED_LIBS")
_IN_EVERY_PROJECT: Final = re.compile(r"CMAKE_\w+|BUILD_(?:SHARED_LIBS|TESTING)")


def not_forwarded(name: str, value: str, inner: Mapping[Path, Cache], outer: Configured) -> Verdict | None:
    """The external projects have the option, and none of them has the value."""
    # A project with code of its own may well build its dependencies in another way.
    if _IN_EVERY_PROJECT.fullmatch(name) and (outer.commands or not _SHAPES_THE_CODE.fullmatch(name)):
        return None
    held = {tree: cache[name].value for tree, cache in inner.items() if name in cache}
    if not held or any(carries(each, value, outer.cwd) for each in held.values()):
        return None
    tree, other = next(iter(held.items()))
    cause = f'it is not forwarded to the external project in {os.path.relpath(tree)}, where it is "{other}"'
    return Verdict("not-forwarded", cause, f"add -D{name}=${{{name}}} to that project's CMAKE_ARGS")
