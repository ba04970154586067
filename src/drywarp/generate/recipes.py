"""Each recipe of the manifest as the playbook tells it: what it needs, and the commands of its steps."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Final

import msgspec

from drywarp.manifest.records import Backend, Manifest
from drywarp.manifest.steps import Bazel, CMake, Step, Wheel
from drywarp.plan.graph import is_superbuild
from drywarp.plan.jobs import Role
from drywarp.plan.matrices import slug

_LONGEST_NAME: Final = 56  # a skill's name may have 64 characters


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    role: Role
    name: str
    skill: str
    steps: tuple[Step, ...]
    artifacts: tuple[str, ...] = ()
    options: Mapping[str, str] = {}
    needs: tuple[tuple[Role, str], ...] = ()
    sources: Mapping[str, tuple[str, ...]] = {}  # each with the targets that use it
    targets: tuple[str, ...] = ()
    runs_by: tuple[str, ...] = ()  # the names to give `drywarp check`
    scanned: bool = False

    @property
    def title(self) -> str:
        return self.name if self.role is Role.COMPONENT else f"{self.role} {self.name}"


Entries = Mapping[tuple[Role, str], Entry]


def entries_of(manifest: Manifest) -> Entries:
    entries: dict[tuple[Role, str], Entry] = {}
    taken: set[str] = set()
    for entry in (*_components(manifest), *_rows(manifest), *_checks(manifest)):
        stem = slug(entry.skill)[:_LONGEST_NAME].rstrip("-")
        skill = stem = stem if "-" in stem else f"{stem}-x"
        number = 1
        while skill in taken:
            skill = f"{stem}-{(number := number + 1)}"
        taken.add(skill)
        scanned = any(manifest.targets[name].backend is Backend.HIP for name in entry.targets)
        entries[entry.role, entry.name] = msgspec.structs.replace(entry, skill=skill, scanned=scanned)
    return entries


def _by_source(pairs: Iterator[tuple[str | None, str]]) -> dict[str, tuple[str, ...]]:
    sources: dict[str, tuple[str, ...]] = {}
    for source, target in pairs:
        if source:
            sources[source] = (*sources.get(source, ()), target)
    return sources


def _components(manifest: Manifest) -> Iterator[Entry]:
    for name, each in manifest.components.items():
        targets = manifest.targets_of(name)
        row = [(Role.ROW, each.row)] if each.row and is_superbuild(manifest, each.row) else []
        yield Entry(
            role=Role.COMPONENT,
            name=name,
            skill=f"build-{name}",
            steps=each.steps,
            artifacts=each.artifacts,
            options=each.options,
            needs=(*((Role.COMPONENT, need) for need in each.needed_components), *row),
            sources=_by_source(
                (source, target)
                for target in targets
                for source in (manifest.source_for(each, target), *each.needed_sources)
            ),
            targets=targets,
            runs_by=(name,),
        )


def _rows(manifest: Manifest) -> Iterator[Entry]:
    for name, row in manifest.rows.items():
        members = {member: each for member, each in manifest.components.items() if each.row == name}
        if members and is_superbuild(manifest, name):
            targets = tuple(
                dict.fromkeys(target for member in members for target in manifest.targets_of(member))
            )
            outside = (
                need for each in members.values() for need in each.needed_components if need not in members
            )
            yield Entry(
                role=Role.ROW,
                name=name,
                skill=f"build-row-{name}",
                steps=row.steps,
                artifacts=row.artifacts,
                options={key: value for each in members.values() for key, value in each.options.items()},
                needs=tuple((Role.COMPONENT, need) for need in dict.fromkeys(outside)),
                sources=_by_source((manifest.source_for(row, target), target) for target in targets),
                targets=targets,
                runs_by=tuple(members),
            )


def _checks(manifest: Manifest) -> Iterator[Entry]:
    for name, check in manifest.checks.items():
        built_for = manifest.targets_of(check.component) if check.component else ()
        yield Entry(
            role=Role.CHECK,
            name=name,
            skill=f"check-{name}",
            steps=check.steps,
            needs=((Role.COMPONENT, check.component),) if check.component else (),
            targets=tuple(target for target in built_for if check.targets is None or target in check.targets),
            runs_by=(name,),
        )


def step_commands(entry: Entry, step: Step) -> list[str]:
    """What a step runs, less what its driver adds to watch the build."""
    if step.cmake:
        layers = (step.cmake.options, entry.options)
        first, second = layers if entry.role is Role.ROW else reversed(layers)
        return _cmake(step.cmake, {**first, **second})
    if step.bazel:
        return [_bazel(step.bazel)]
    if step.wheel:
        return _wheel(step.wheel)
    if step.launch:
        launch = step.launch
        shape = ("--grid", ",".join(map(str, launch.grid)), "--block", ",".join(map(str, launch.block)))
        return [_join(["drywarp", "launch", launch.file, launch.kernel, *shape, *launch.args])]
    if step.inspect:
        wanted = [
            *(f"links {each}" for each in step.inspect.links),
            *(f"defines {each}" for each in step.inspect.symbols),
        ]
        return [f"# drywarp checks that $DRYWARP_OUT/{step.inspect.file} {', and '.join(wanted) or 'exists'}"]
    if step.emulate is not None:
        return f"drywarp run -- bash -e -o pipefail -c {shlex.quote(step.emulate.strip())}".splitlines()
    return (step.run or "").strip().splitlines()


def _cmake(cmake: CMake, options: Mapping[str, str]) -> list[str]:
    preset = ["--preset", cmake.preset] if cmake.preset else []
    definitions = (
        f"-D{name}={value}" for name, value in {"CMAKE_INSTALL_PREFIX": "${DRYWARP_OUT}", **options}.items()
    )
    targets = ["--target", *cmake.targets] if cmake.targets else []
    return [
        _join(["cmake", *preset, "-S", cmake.source, "-B", "${DRYWARP_BUILD}", *definitions]),
        _join(["cmake", "--build", "${DRYWARP_BUILD}", "--parallel", "${DRYWARP_JOBS}", *targets]),
        *([_join(["cmake", "--install", "${DRYWARP_BUILD}"])] if cmake.install else []),
    ]


def _bazel(bazel: Bazel) -> str:
    flags = (*(f"--config={config}" for config in bazel.configs), *bazel.flags)
    return _join(["bazel", "--batch", bazel.command, *flags, "--", *getattr(bazel, bazel.command)])


def _wheel(wheel: Wheel) -> list[str]:
    pip = ["${DRYWARP_OUT}/env/bin/python", "-m", "pip"]
    conda = [
        "micromamba",
        "create",
        "--yes",
        "--prefix",
        "${DRYWARP_OUT}/env",
        "--channel",
        "conda-forge",
        *wheel.conda,
        "pip",
    ]
    isolation = [] if wheel.isolation else ["--no-build-isolation"]
    return [
        _join(conda if wheel.conda else [wheel.python or "python3", "-m", "venv", "${DRYWARP_OUT}/env"]),
        *([_join([*pip, "install", *wheel.requirements])] if wheel.requirements else []),
        _join([*pip, "wheel", "--no-deps", *isolation, "--wheel-dir", "${DRYWARP_OUT}", wheel.source]),
        _join([*pip, "install"]) + ' "${DRYWARP_OUT}"/*.whl',
    ]


def _join(words: Sequence[str]) -> str:
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """For a shell, which is to replace `${NAME}` as drywarp does, and nothing else."""
    if not re.search(r"\$\{\w+\}", word):
        return shlex.quote(word)
    parts = re.split(r"(\$?\$\{\w+\})", word)
    parts[::2] = (re.sub(r'[$`"\\]', r"\\\g<0>", part) for part in parts[::2])
    parts[1::2] = (part.replace("$$", "\\$") for part in parts[1::2])
    return '"' + "".join(parts) + '"'
