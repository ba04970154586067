"""Whether a recipe runs, from which step, in what tree, and why."""

import os
from collections.abc import Mapping
from enum import Enum, auto
from typing import Final

import msgspec

from drywarp.build.cache.files import Files
from drywarp.build.cache.inputs import Aspect, Inputs, stamp, step_name
from drywarp.build.cache.record import Record, digest_of_files, load_files, output_stamps
from drywarp.build.recipe import Recipe
from drywarp.system.text import some

_FOLLOW_THE_STEPS: Final = (Aspect.NAMED_TOOLS, Aspect.NAMED_VARIABLES)
_REPORTED_AS: Final = {Aspect.NAMED_TOOLS: Aspect.TOOLCHAIN, Aspect.NAMED_VARIABLES: Aspect.ENVIRONMENT}
_NAMES_SHOWN: Final = 3


class Start(Enum):
    NOT_AT_ALL = auto()
    AFRESH = auto()
    IN_THE_OLD_TREE = auto()  # every step, but Ninja compiles only what changed
    PART_WAY = auto()


class Wish(msgspec.Struct, frozen=True, kw_only=True):
    """What the user asked of this recipe."""

    rebuild: bool = False
    resume_at: int | None = None
    keep: bool = False  # a recipe that needs it is resumed, which a new run of this one would prevent


class Decision(msgspec.Struct, frozen=True):
    start: Start
    reason: str
    first_step: int = 1
    mixed: bool = False  # the steps before the first have not seen today's sources


class _Changes(msgspec.Struct, frozen=True, kw_only=True):
    aspects: Mapping[str, list[str]]  # names, by the word for what they are
    old_files: Files | None  # None if no source changed, or if the old list is lost

    def __str__(self) -> str:
        return "; ".join(
            f"{aspect} changed: {some(names, _NAMES_SHOWN)}" for aspect, names in self.aspects.items()
        )

    def leave_alone(self, steps: range) -> bool:
        """Whether nothing changed but sources, and steps other than these."""
        edited = self.aspects.get(Aspect.STEPS, ())
        return self.aspects.keys() <= {"sources", Aspect.STEPS} and all(
            step_name(n) not in edited for n in steps
        )


def decide(recipe: Recipe, inputs: Inputs, files: Files, last: Record | None, wish: Wish) -> Decision:
    if wish.rebuild:
        return Decision(Start.AFRESH, "--rebuild was given")
    if last is None:
        return Decision(Start.AFRESH, "it has not run before")
    if last.short_of_space:
        return Decision(Start.AFRESH, "its last run was short of disk space")
    changes = _changes(recipe, inputs, files, last)
    if wish.keep and last.finished and changes.aspects.keys() == {"sources"}:
        return Decision(
            Start.NOT_AT_ALL, f"--from keeps it, although {changes}", len(recipe.steps) + 1, mixed=True
        )
    if (resume_at := wish.resume_at) and not last.finished:
        passed = sum(not result.stopped for result in last.results)
        first = min(resume_at, passed + 1, len(recipe.steps))
        if not changes.leave_alone(range(1, first)):
            return Decision(Start.AFRESH, f"it cannot resume, since {changes}")
        if first > 1:
            early = f"; step {first} has not passed yet" if first < resume_at else ""
            mixed = last.mixed or "sources" in changes.aspects or recipe.steps[first - 1].cmake is not None
            return Decision(Start.PART_WAY, f"it resumes at step {first}{early}", first, mixed)
    if last.mixed:
        return Decision(Start.AFRESH, "its last run was resumed part of the way")
    if last.finished and not changes.aspects:
        return Decision(Start.NOT_AT_ALL, "nothing changed")
    start = Start.IN_THE_OLD_TREE if _ninja_will_notice(recipe, files, last, changes) else Start.AFRESH
    return Decision(start, str(changes) or "its last run did not finish")


def _changes(recipe: Recipe, inputs: Inputs, files: Files, last: Record) -> _Changes:
    found: dict[str, list[str]] = {}
    referred = last.references.resolve(recipe)
    for aspect in Aspect:
        old, new = last.inputs.get(aspect, {}), inputs.get(aspect, {})
        names = _differing(old, new)
        if aspect in _FOLLOW_THE_STEPS and Aspect.STEPS in found:
            names = [name for name in names if name in old and name in new]
        if aspect is Aspect.PATCHES:  # their digest moves with the pin
            names = [name for name in names if name not in found.get(Aspect.PIN, ())]
        names += _differing(last.referred.get(aspect, {}), referred.get(aspect, {}))
        if names:
            found.setdefault(_REPORTED_AS.get(aspect, aspect), []).extend(names)
    old_files = None
    if digest_of_files(files) != last.files_digest:
        old_files = load_files(recipe.folders, last)
        found["sources"] = ["some file"] if old_files is None else _differing(old_files, files)
    if others := [path for path, then in last.other_files.items() if stamp(path) != then]:
        programs = any(os.access(path, os.X_OK) for path in others)
        found.setdefault(Aspect.TOOLCHAIN if programs else "files that it reads", []).extend(others)
    folders = recipe.folders
    touched = _differing(last.outputs, output_stamps(folders)) if last.finished else []
    if touched := touched or [
        os.path.relpath(each) for each in (folders.work, folders.out) if not each.is_dir()
    ]:
        found["outputs"] = touched
    return _Changes(
        aspects={aspect: list(dict.fromkeys(names)) for aspect, names in found.items()}, old_files=old_files
    )


def _ninja_will_notice(recipe: Recipe, files: Files, last: Record, changes: _Changes) -> bool:
    """Whether building in the old tree must give what a new one would."""
    first, *rest = recipe.steps or [None]
    if not first or not first.cmake or first.expect or any(step and step.cmake for step in rest):
        return False
    if (
        not last.ended_ns
        or not changes.leave_alone(range(1, 2))
        or any(each.warnings for each in last.results[1:])
    ):
        return False
    if "sources" not in changes.aspects:
        return True
    # A new file can hide a header, and one that is gone leaves its outputs behind.
    if changes.old_files is None or changes.old_files.keys() != files.keys():
        return False
    # Any other file may feed a custom command that does not declare it. Ninja goes by time, not content.
    return all(
        path in last.compiled and (recipe.folders.root / path).stat().st_mtime_ns > last.ended_ns
        for path in changes.aspects["sources"]
    )


def _differing(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return sorted(name for name in {*old, *new} if old.get(name) != new.get(name))
