"""What has been guessed so far, and why."""

import glob
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import Final

import msgspec

from drywarp.adopt.init.survey import words_of
from drywarp.manifest.records import Backend, variable_suffix
from drywarp.system.text import some

Table = dict[str, object]
# What projects call each backend, in the name of an option, a preset or a config.
BACKEND_WORDS: Final = {
    Backend.HIP: frozenset({"hip", "rocm", "amd", "amdgpu"}),
    Backend.CUDA: frozenset({"cuda", "nvidia"}),
    Backend.SYCL: frozenset({"sycl"}),
}
ALL_OUTPUTS: Final = (
    "*"  # as an artifact: with no output, or with no kernel for a GPU, the check is incomplete
)
NO_KERNEL_RUNS: Final = "no kernel runs yet, so no race can be found: add a `launch` or an `emulate` step"
MOST_PROGRAMS: Final = 8  # that are run for lack of tests
_NEGATIONS: Final = frozenset({"no", "non", "disable", "disabled", "without", "skip"})


class Guess(msgspec.Struct, frozen=True):
    subject: str  # a table of the manifest, such as "component.blas"
    guess: str
    reason: str


class Platform(msgspec.Struct, frozen=True):
    """Builds for the same one share a target."""

    backend: Backend
    archs: tuple[str, ...] = ()
    reason: str = ""  # for those architectures


class Build(msgspec.Struct, frozen=True, kw_only=True):
    """A component, and the check that runs its tests."""

    name: str
    origin: str  # what it is, and the file that shows so
    platform: Platform
    folder: str = "."
    reads_outside: bool = False  # of its folder, so that any change may matter to it
    steps: tuple[Table, ...] = ()
    artifacts: tuple[str, ...] = ()
    options: Mapping[str, str] = {}
    env: Mapping[str, str] = {}
    tests: tuple[Table, ...] = ()
    source: str | None = None
    programs: tuple[str, ...] = ()  # that it cannot do without
    guesses: tuple[tuple[str, str], ...] = ()  # each with its reason
    todo: tuple[str, ...] = ()


class Upstream(msgspec.Struct, frozen=True, kw_only=True):
    """A source."""

    name: str
    origin: str
    url: str | None
    commit: str | None = None  # in full, if the repository gives it so
    track: str | None = None
    mirror: tuple[str, str] | None = None  # a file and a key
    checkout: str | None = None  # a submodule's folder
    patches: str | None = None


def usable_name(text: str, taken: Collection[str] = ()) -> str:
    """One that the manifest allows, and that no other shares a variable with."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = stem = re.sub("[^a-z0-9_]+", "-", plain.lower())[:60].strip("-_") or "project"
    number, suffixes = 1, set(map(variable_suffix, taken))
    while variable_suffix(name) in suffixes:
        name = f"{stem}-{(number := number + 1)}"
    return name


def literal(text: str) -> str:
    """For a string of a step, in which `${NAME}` would be replaced."""
    return text.replace("${", "$${")


def literal_glob(path: str) -> str:
    return literal(glob.escape(path))


def is_negative(name: str) -> bool:
    """As DISABLE_CUDA and no_cuda are."""
    return not _NEGATIONS.isdisjoint(words_of(name))


def guess_of_running(programs: Sequence[str]) -> tuple[str, str]:
    return f"it runs {some(programs, 3)} with no arguments", "the project has no tests that drywarp can find"


def step_for_tests(backend: Backend, command: str) -> Table:
    """drywarp has no stand-in for a SYCL device, so those tests wait for a real one."""
    if backend in (Backend.CUDA, Backend.HIP):
        return {"emulate": command}
    return {"run": command, "gpu": backend is Backend.SYCL or None}
