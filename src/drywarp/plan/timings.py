"""How long builds and checks took: on this machine, and in the file that a project commits."""

import statistics
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Final, NamedTuple

import msgspec

from drywarp.manifest.records import TIMINGS_NAME, Manifest
from drywarp.plan.jobs import Role, Unit
from drywarp.system.errors import DrywarpError
from drywarp.system.files import write_atomically
from drywarp.system.stored import read_json

FORMAT_VERSION: Final = 1
_GUESSES: Final = {False: 600.0, True: 120.0}  # seconds for a build and for a check, with nothing to go by
_Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class Timing(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    steps: _Seconds | None = None
    scan: _Seconds | None = None  # and the audit


Timings = Mapping[str, Timing]  # by the unit's name in reports, such as "blas on gfx942"


class _File(msgspec.Struct, forbid_unknown_fields=True):
    version: int
    seconds: dict[str, Timing]


class Duration(NamedTuple):
    steps: float
    scan: float
    estimated: bool


def read_timings(path: Path) -> Timings:
    if not path.exists():
        return {}
    try:
        file = read_json(path, _File, FORMAT_VERSION)
    except ValueError as error:
        hint = "mend it, or delete it and run `drywarp check`"
        raise DrywarpError(f"{path.name} holds no timings: {error}", hint=hint) from error
    return file.seconds if file else {}


def write_timings(path: Path, timings: Timings) -> None:
    document = msgspec.json.encode(_File(FORMAT_VERSION, dict(sorted(timings.items()))))
    write_atomically(path, msgspec.json.format(document) + b"\n")


def merged(*layers: Timings) -> Timings:
    """A later figure replaces an earlier one."""
    timings: dict[str, Timing] = {}
    for name, new in (pair for layer in layers for pair in layer.items()):
        old = timings.get(name, new)
        timings[name] = Timing(
            steps=old.steps if new.steps is None else new.steps,
            scan=old.scan if new.scan is None else new.scan,
        )
    return timings


def committed(manifest: Manifest) -> Timings:
    return read_timings(manifest.root / TIMINGS_NAME)


def local(manifest: Manifest) -> Timings:
    try:
        return read_timings(manifest.state / "timings.json")
    except DrywarpError:  # nobody edits it, and the next check writes it again
        return {}


def record(manifest: Manifest, measured: Timings) -> None:
    if measured:
        write_timings(manifest.state / "timings.json", merged(local(manifest), measured))


def keep(manifest: Manifest, *, replacing: bool) -> None:
    """Unless `replacing`, it only adds what the file lacks, so that running a check again changes no file."""
    old, here = committed(manifest), local(manifest)
    new = merged(old, here) if replacing else merged(here, old)
    if replacing or new != old:
        write_timings(manifest.root / TIMINGS_NAME, new)


class Estimator:
    """What was not measured takes as long as the same steps on other targets, or else as its kind does."""

    def __init__(self, manifest: Manifest, timings: Timings) -> None:
        self._manifest, self._timings = manifest, timings
        alike: dict[str | bool, list[Timing]] = defaultdict(list)
        for name, timing in timings.items():
            if timing.steps is not None:
                alike[name.partition(" on ")[0]].append(timing)
                alike[name.startswith(f"{Role.CHECK} ")].append(timing)
        self._medians = {
            key: Duration(
                statistics.median(each.steps or 0 for each in group),
                statistics.median(each.scan or 0 for each in group),
                estimated=True,
            )
            for key, group in alike.items()
        }

    def duration(self, unit: Unit) -> Duration:
        name, is_check = str(unit), unit.role is Role.CHECK
        timing = self._timings.get(name, Timing())
        if timing.steps is not None:
            return Duration(timing.steps, timing.scan or 0, estimated=False)
        manifest = self._manifest
        table = (
            manifest.checks if is_check else manifest.rows if unit.role is Role.ROW else manifest.components
        )
        if not table[unit.name].steps:
            return Duration(0, timing.scan or 0, estimated=False)
        guess = Duration(_GUESSES[is_check], 0, estimated=True)
        return self._medians.get(name.partition(" on ")[0]) or self._medians.get(is_check) or guess
