"""What the user expects of the audited files."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from drywarp.results.kernels import Budget as Budget


class Wanted(msgspec.Struct, frozen=True, kw_only=True):
    archs: Sequence[str] = ()  # these and no others; empty means any
    budget: Budget = Budget()
    library_paths: Sequence[Path] = ()  # folders that the loader will search, as if on LD_LIBRARY_PATH
    library_hints: Sequence[Path] = ()  # trees in which to look for a library that does not resolve
    symbols: Sequence[str] = ()  # patterns that a defined symbol must match, mangled or not
    links: Sequence[str] = ()  # libraries that must be among those needed
    sycl_targets: Sequence[str] = ()  # as -fsycl-targets names them; empty means any
    need_kernels: bool = True
    resolve_libraries: bool = True
