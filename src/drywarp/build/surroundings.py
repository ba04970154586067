"""What the caller lends to a recipe while it runs."""

import threading
from collections.abc import Callable
from typing import Final

import msgspec

from drywarp.build.output.secrets import Masker
from drywarp.manifest.records import Backend

DEFAULT_TIMEOUT: Final = 6 * 3600.0  # what a hosted CI job gets


class Surroundings(msgspec.Struct, frozen=True, kw_only=True):
    masker: Masker
    cancel: threading.Event
    jobs: Callable[[], int]  # its share of the cores, asked before each step
    on_command: Callable[[str], None]
    on_output: Callable[[str], None]
    gpus: frozenset[Backend]
    timeout: float  # for a step that sets none
