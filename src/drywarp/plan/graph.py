"""What each unit needs."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

from drywarp.manifest.records import Backend, Manifest
from drywarp.plan.jobs import Role, Unit

Providers = Mapping[Unit, tuple[Unit | None, ...]]


def profiles_on(manifest: Manifest, component: str, target: str) -> tuple[str | None, ...]:
    """The variants in which a component can be built for a target. None is the one with no profile."""
    targets = manifest.components[component].targets
    if targets is not None and target not in targets:
        return ()
    if not (listed := manifest.components[component].profiles):
        return (None,)
    return tuple(name for name in dict.fromkeys(listed) if target not in manifest.profiles[name].skip_targets)


def provider(manifest: Manifest, needed: str, user: Unit) -> Unit | None:
    """The build of `needed` that serves `user`: for its target if there is one, or else as a host tool."""
    if user.target and (build := _build_for(manifest, needed, user.target, user.profile)):
        return build
    hosts = (name for name, target in manifest.targets.items() if target.backend is Backend.CPU)
    return next(filter(None, (_build_for(manifest, needed, host, user.profile) for host in hosts)), None)


def _build_for(manifest: Manifest, name: str, target: str, preferred: str | None) -> Unit | None:
    if not (profiles := profiles_on(manifest, name, target)):
        return None
    return Unit(Role.COMPONENT, name, target, preferred if preferred in profiles else profiles[0])


def all_providers(manifest: Manifest) -> Providers:
    """Every possible build, after those that serve its `needs`. None stands for a need that nothing serves."""
    needs = {name: component.needed_components for name, component in manifest.components.items()}
    units = (
        Unit(Role.COMPONENT, name, target, profile)
        for name in TopologicalSorter(needs).static_order()
        for target in manifest.targets
        for profile in profiles_on(manifest, name, target)
    )
    return {unit: tuple(provider(manifest, name, unit) for name in needs[unit.name]) for unit in units}


def unmet_needs(manifest: Manifest, providers: Providers) -> dict[Unit, str]:
    """The builds that cannot run, each with its reason."""
    unmet: dict[Unit, str] = {}
    for unit, needs in providers.items():
        for number, need in enumerate(needs):
            if need is None or need in unmet:
                name = manifest.components[unit.name].needed_components[number]
                unmet.setdefault(unit, f"it needs {name}, which is not built for {unit.target}")
    return unmet


def is_superbuild(manifest: Manifest, row: str) -> bool:
    return bool(manifest.rows[row].steps or manifest.rows[row].artifacts)


def superbuild_of(manifest: Manifest, unit: Unit) -> Unit | None:
    """The row that builds this component, unless its row only groups components into a job."""
    name = manifest.components[unit.name].row if unit.role is Role.COMPONENT else None
    return Unit(Role.ROW, name, unit.target, unit.profile) if name and is_superbuild(manifest, name) else None


def needs_graph(
    manifest: Manifest, providers: Providers, wanted: Iterable[Unit]
) -> dict[Unit, tuple[Unit, ...]]:
    """The wanted units and all that they need, in an order in which they can run."""
    graph: dict[Unit, list[Unit]] = {}
    pending = list(wanted)
    for unit in pending:
        if unit in graph:
            continue
        graph[unit] = _direct_needs(manifest, providers, unit)
        pending += graph[unit]
        if row := superbuild_of(manifest, unit):
            outside = [need for need in graph[unit] if superbuild_of(manifest, need) != row]
            graph.setdefault(row, []).extend(outside)
            graph[unit].append(row)
    try:
        return {unit: tuple(dict.fromkeys(graph[unit])) for unit in TopologicalSorter(graph).static_order()}
    except CycleError as error:  # the components have none, so it goes through a row
        cycle: list[Unit] = error.args[1][::-1]
        raise manifest.document.error(
            ("row", next(unit.name for unit in cycle if unit.role is Role.ROW)),
            f"a row builds all its components at once, which makes a cycle: {' -> '.join(map(str, cycle))}",
            hint="move the components between into the row, or split it",
        ) from error


def _direct_needs(manifest: Manifest, providers: Providers, unit: Unit) -> list[Unit]:
    if unit.role is Role.CHECK:
        component = manifest.checks[unit.name].component
        return [Unit(Role.COMPONENT, component, unit.target, unit.profile)] if component else []
    return [need for need in providers[unit] if need]
