"""The rules that span tables: names that must exist, cycles, and keys that go together."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Final

from drywarp.manifest.document import Where, spell
from drywarp.manifest.records import (
    SOURCE_PREFIX,
    Backend,
    CheckJob,
    Component,
    Manifest,
    Row,
    variable_suffix,
)
from drywarp.manifest.steps import BAZEL_COMMANDS, STEP_KINDS, Step
from drywarp.system.errors import DrywarpError, did_you_mean, nearest

# A name becomes a folder, a part of a job's id and a command-line argument.
_NAME: Final = re.compile(r"\w[\w.+-]{0,99}")
_VARIABLE: Final = re.compile(r"\w[\w.+/-]*(?::[A-Z]+)?")  # an option may carry its type
Faults = Iterator[DrywarpError]


def validate(manifest: Manifest) -> None:
    """Raises the first fault. Each rule may rely on those before it."""
    for rule in (_names, _variables, _references, _targets, _steps, _sources, _needs, _checks):
        for fault in rule(manifest):
            raise fault


def _fault(manifest: Manifest, where: Where, problem: str, hint: str) -> DrywarpError:
    return manifest.document.error(where, f"{spell(where)} {problem}", hint=hint)


def _names(manifest: Manifest) -> Faults:
    tables: dict[str, Iterable[str]] = {
        "source": manifest.sources,
        "target": manifest.targets,
        "profile": manifest.profiles,
        "component": manifest.components,
        "row": manifest.rows,
        "check": manifest.checks,
        "lane": manifest.lanes,
    }
    places = [((table, name), name) for table, names in tables.items() for name in names]
    rows = [(("component", name, "row"), c.row) for name, c in manifest.components.items() if c.row]
    for where, name in (*rows, *places):
        if not _NAME.fullmatch(name):
            yield _fault(manifest, where, "is not a usable name", "use letters, digits and . _ + -")
    for table in ("source", "component"):
        first_with: dict[str, str] = {}
        for name in tables[table]:
            if (other := first_with.setdefault(variable_suffix(name), name)) != name:
                problem = f'would share the variable suffix {variable_suffix(name)} with "{other}"'
                yield _fault(manifest, (table, name), problem, "rename one of them")


def _variables(manifest: Manifest) -> Faults:
    owners: dict[Where, object] = dict(_all_steps(manifest))
    owners |= {(*where, "cmake"): step.cmake for where, step in _all_steps(manifest)}
    for table in ("target", "profile", "component"):
        owners |= {(table, name): owner for name, owner in getattr(manifest, f"{table}s").items()}
    for where, owner in owners.items():
        for key in ("env", "options", "require"):
            for name in getattr(owner, key, ()):
                if not _VARIABLE.fullmatch(name):
                    hint = "write the bare name, with no -D, space or ="
                    yield _fault(manifest, (*where, key, name), "is not a variable's name", hint)


def _unknown(
    manifest: Manifest, where: Where, names: Iterable[str] | None, noun: str, known: Collection[str]
) -> Faults:
    for index, name in enumerate(names or ()):
        if name not in known:
            message = f'{spell(where)} names an unknown {noun} "{name}"'
            yield manifest.document.error((*where, index), message, hint=did_you_mean(name, known))


def _references(manifest: Manifest) -> Faults:
    targets, lanes = manifest.targets, manifest.lanes
    if (default_lane := manifest.plan.default_lane) is not None:
        yield from _unknown(manifest, ("plan", "default-lane"), [default_lane], "lane", lanes)
    needable = {*manifest.components, *(SOURCE_PREFIX + name for name in manifest.sources)}
    for name, target in targets.items():
        yield from _unknown(manifest, ("target", name, "lanes"), target.lanes, "lane", lanes)
    for name, profile in manifest.profiles.items():
        where = ("profile", name)
        yield from _unknown(manifest, (*where, "lanes"), profile.lanes, "lane", lanes)
        yield from _unknown(manifest, (*where, "skip-targets"), profile.skip_targets, "target", targets)
    for name, component in manifest.components.items():
        where = ("component", name)
        yield from _unknown(manifest, (*where, "needs"), component.needs, "component or source", needable)
        yield from _unknown(manifest, (*where, "targets"), component.targets, "target", targets)
        yield from _unknown(manifest, (*where, "profiles"), component.profiles, "profile", manifest.profiles)
    used_rows = {component.row for component in manifest.components.values() if component.row}
    for name, row in manifest.rows.items():
        yield from _unknown(manifest, ("row", name, "absorbs"), row.absorbs, "row", manifest.rows)
        if name not in used_rows and row.steps:  # its build would silently never run
            close = nearest(name, used_rows)
            hint = f'did you mean "{close}"?' if close else f'give a component row = "{name}"'
            yield _fault(manifest, ("row", name), "has steps, but no component", hint)
    for name, check in manifest.checks.items():
        where = ("check", name)
        component_names = [] if check.component is None else [check.component]
        yield from _unknown(
            manifest, (*where, "component"), component_names, "component", manifest.components
        )
        yield from _unknown(manifest, (*where, "targets"), check.targets, "target", targets)
        yield from _unknown(manifest, (*where, "lanes"), check.lanes, "lane", lanes)


def _targets(manifest: Manifest) -> Faults:
    for name, target in manifest.targets.items():
        if target.backend is Backend.CPU and target.arch:
            yield _fault(manifest, ("target", name, "arch"), "is not for a cpu target", "remove it")


def _all_steps(manifest: Manifest) -> Iterator[tuple[Where, Step]]:
    recipes = {
        **{("component", name): component.steps for name, component in manifest.components.items()},
        **{("row", name): row.steps for name, row in manifest.rows.items()},
        **{("check", name): check.steps for name, check in manifest.checks.items()},
    }
    for owner, steps in recipes.items():
        yield from (((*owner, "steps", index), step) for index, step in enumerate(steps))


def _steps(manifest: Manifest) -> Faults:
    for where, step in _all_steps(manifest):
        yield from _step(manifest, where, step)


def _step(manifest: Manifest, where: Where, step: Step) -> Faults:
    kinds = [kind for kind in STEP_KINDS if getattr(step, kind) is not None]
    if len(kinds) != 1:
        problem = f"has both {' and '.join(kinds)}" if kinds else "does nothing"
        yield _fault(manifest, where, problem, f"give a step exactly one of: {', '.join(STEP_KINDS)}")
    if step.bazel and sum(bool(getattr(step.bazel, command)) for command in BAZEL_COMMANDS) != 1:
        hint = f"give it exactly one of: {', '.join(BAZEL_COMMANDS)}"
        yield _fault(manifest, (*where, "bazel"), "does not name one command", hint)
    for key, script in (("run", step.run), ("emulate", step.emulate)):
        if script is not None and not script.strip():
            yield _fault(manifest, (*where, key), "is empty", "give it a command, or remove the step")


def _sources(manifest: Manifest) -> Faults:
    for name, component in manifest.components.items():
        yield from _source(manifest, ("component", name, "source"), component, manifest.targets_of(name))
    for name, row in manifest.rows.items():
        members = [member for member, component in manifest.components.items() if component.row == name]
        targets = [target for member in members for target in manifest.targets_of(member)]
        yield from _source(manifest, ("row", name, "source"), row, targets)


def _source(manifest: Manifest, where: Where, owner: Component | Row, targets: Iterable[str]) -> Faults:
    if isinstance(owner.source, str):
        yield from _unknown(manifest, where, [owner.source], "source", manifest.sources)
    elif owner.source is not None:
        backends = [backend.value for backend in Backend]
        for key, name in owner.source.items():
            if key not in manifest.targets and key.lower() not in backends:
                hint = did_you_mean(key, {*manifest.targets, *backends})
                yield _fault(manifest, (*where, key), "is neither a target nor a backend", hint)
            yield from _unknown(manifest, (*where, key), [name], "source", manifest.sources)
        for target in targets:
            if manifest.source_for(owner, target) is None:
                hint = "add that target or its backend to the table, or narrow `targets`"
                yield _fault(manifest, where, f'has no entry for the target "{target}"', hint)


def _cycle(graph: Mapping[str, Iterable[str]]) -> list[str]:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


def _needs(manifest: Manifest) -> Faults:
    components = manifest.components
    for table, key, graph in (
        ("component", "needs", {name: component.needed_components for name, component in components.items()}),
        ("row", "absorbs", {name: row.absorbs for name, row in manifest.rows.items()}),
    ):
        if cycle := _cycle(graph):
            problem = f"makes a cycle: {' -> '.join(cycle)}"
            yield _fault(manifest, (table, cycle[0], key), problem, "remove one of these links")


def _checks(manifest: Manifest) -> Faults:
    for name, check in manifest.checks.items():
        if check.job is CheckJob.SAME and check.component is None:
            yield _fault(manifest, ("check", name, "job"), 'is "same", with no component', "name a component")
        for key in ("runner", "container", "setup"):
            if check.job is CheckJob.SAME and getattr(check, key):
                problem = 'cannot go with job = "same"'
                yield _fault(manifest, ("check", name, key), problem, "remove one of the two")
        if check.until and not check.advisory:
            problem = "is the last day of an advisory check, and this is none"
            yield _fault(manifest, ("check", name, "until"), problem, "add advisory = true, or remove it")
