"""Merges the manifest's tables into one recipe for each unit of a plan."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from drywarp.build.backends import canonical_arch
from drywarp.build.recipe import Folders, Options, Recipe
from drywarp.build.variables import mentioned
from drywarp.explain.project import project_rules
from drywarp.manifest.records import (
    Backend,
    CheckJob,
    Component,
    Manifest,
    Profile,
    Row,
    Target,
    Warnings,
    variable_suffix,
)
from drywarp.manifest.steps import Step
from drywarp.plan.graph import superbuild_of
from drywarp.plan.jobs import Plan, Role, Unit
from drywarp.system.errors import DrywarpError

_HOST = Target(backend=Backend.CPU)  # for a check with no component


def target_archs(manifest: Manifest, name: str) -> tuple[str, ...]:
    target, archs = manifest.targets[name], []
    for text in target.arch:
        try:
            archs.append(canonical_arch(target.backend, text))
        except DrywarpError as error:
            raise manifest.document.error(("target", name, "arch"), str(error), hint=error.hint) from error
    return tuple(dict.fromkeys(archs))


class Cookbook:
    """Answers questions about the units of one plan."""

    def __init__(self, manifest: Manifest, plan: Plan) -> None:
        self.manifest, self._needs = manifest, plan.needs
        self._archs = {name: target_archs(manifest, name) for name in manifest.targets}
        self._explain_rules = project_rules(manifest)
        self._members: dict[Unit, list[Unit]] = {}
        self._all_needs: dict[Unit, tuple[Unit, ...]] = {}
        for unit, needs in plan.needs.items():
            self._all_needs[unit] = tuple(
                dict.fromkeys([*needs, *(n for need in needs for n in self._all_needs[need])])
            )
            if row := superbuild_of(manifest, unit):
                self._members.setdefault(row, []).append(unit)

    def all_needs(self, unit: Unit) -> tuple[Unit, ...]:
        """Direct ones first."""
        return self._all_needs[unit]

    def members(self, unit: Unit) -> list[Unit]:
        """The builds whose settings apply to a unit: a row's components, a check's, or a component itself."""
        if unit.role is Role.ROW:
            return self._members[unit]
        return list(self._needs[unit]) if unit.role is Role.CHECK else [unit]

    def components(self, unit: Unit) -> list[Component]:
        return [self.manifest.components[member.name] for member in self.members(unit)]

    def steps(self, unit: Unit) -> tuple[Step, ...]:
        if unit.role is Role.CHECK:
            return self.manifest.checks[unit.name].steps
        return self._builder(unit).steps

    def artifacts(self, unit: Unit) -> tuple[str, ...]:
        return () if unit.role is Role.CHECK else self._builder(unit).artifacts

    def home(self, unit: Unit) -> str | None:
        """The source in whose tree the steps run."""
        if unit.role is Role.CHECK:
            return next(map(self.home, self._needs[unit]), None)
        return self.manifest.source_for(self._builder(unit), unit.target or "")

    def sources(self, unit: Unit) -> list[str]:
        """The sources that it reads."""
        homes = map(self.home, (unit, *self.members(unit)))
        needed = (name for component in self.components(unit) for name in component.needed_sources)
        return list(dict.fromkeys(filter(None, (*homes, *needed))))

    def recipe(self, unit: Unit, trees: Mapping[str, Path]) -> Recipe:
        """`trees` holds the folder of each source."""
        target = self.manifest.targets[unit.target] if unit.target else _HOST
        profile = self.manifest.profiles[unit.profile] if unit.profile else Profile()
        components, folders = self.components(unit), self._folders(unit, trees)
        tools = (self.manifest.tools, target.tools, *(component.tools for component in components))
        # A superbuild's rules are about the row's steps, not about those that a member or a check adds.
        builders = [] if unit.role is Role.CHECK or superbuild_of(self.manifest, unit) else components
        return Recipe(
            label=str(unit),
            steps=self.steps(unit),
            folders=folders,
            backend=target.backend,
            archs=self._archs.get(unit.target or "", ()),
            unchecked=target.unchecked,
            has_artifacts=any(map(self.artifacts, (unit, *self.members(unit)))),
            options=self._options(unit, target, profile, builders),
            variables=self._variables(unit, target, folders, trees),
            env=(target.env, profile.env, _without(self._merged(unit, "env"), profile.env)),
            prefixes=tuple(dict.fromkeys(map(self._out, self.all_needs(unit)))),
            tools=tuple(pair for table in tools for pair in table.items()),
            together=tuple(group for component in builders for group in component.together),
            secrets=tuple(name for each in self.manifest.targets.values() for name in each.secrets),
            deny_warnings=profile.warnings is Warnings.DENY,
            allowed_warnings={**target.allow_warnings, **profile.allow_warnings},
            explain_rules=self._explain_rules,
        )

    def _builder(self, unit: Unit) -> Row | Component:
        return (self.manifest.rows if unit.role is Role.ROW else self.manifest.components)[unit.name]

    def _merged(self, unit: Unit, key: str) -> dict[str, str]:
        """One table from those of the unit's components. A row builds once, so they must agree."""
        merged: dict[str, tuple[str, str]] = {}
        for member in self.members(unit):
            for name, value in getattr(self.manifest.components[member.name], key).items():
                first, earlier = merged.setdefault(name, (member.name, value))
                if earlier != value:
                    raise self.manifest.document.error(
                        ("component", member.name, key, name),
                        f"{first} and {member.name} share the row {unit.name}, and disagree on {name}",
                        hint="give it one value, or put them in different rows",
                    )
        return {name: value for name, (_, value) in merged.items()}

    def _options(
        self, unit: Unit, target: Target, profile: Profile, builders: Sequence[Component]
    ) -> Options:
        own = {} if unit.role is Role.CHECK else self._merged(unit, "options")
        # A row's step holds the defaults that its components switch on; a component's step is more specific.
        defaults, overrides = ({}, own) if unit.role is Role.ROW else (own, {})
        in_steps = (name for step in self.steps(unit) if step.cmake for name in step.cmake.options)
        shared = {*target.options, *(profile.options if unit.role is Role.CHECK else ())}
        return Options(
            defaults={**target.options, **defaults},
            overrides={**overrides, **profile.options},
            toolchain=frozenset(name.partition(":")[0] for name in shared.difference(own, in_steps)),
            required=self._merged(unit, "require") if builders else {},
        )

    def _place(self, kind: str, unit: Unit) -> Path:
        variant = "~".join(filter(None, (unit.target, unit.profile)))
        name = unit.name if unit.role is Role.COMPONENT else f"{unit.role}~{unit.name}"
        return self.manifest.state / kind / variant / name

    def _out(self, unit: Unit) -> Path:
        return self._place("out", superbuild_of(self.manifest, unit) or unit)

    def _build(self, unit: Unit) -> Path:
        return self._place("build", superbuild_of(self.manifest, unit) or unit)

    def _folders(self, unit: Unit, trees: Mapping[str, Path]) -> Folders:
        build, out, work = self._build(unit), self._out(unit), self._place("build", unit)
        install = out
        if unit.role is Role.CHECK and self._needs[unit]:
            component = self._needs[unit][0]
            out, install = self._out(component), work / "installed"
            build = self._build(component) if self.manifest.checks[unit.name].job is CheckJob.SAME else work
        home = self.home(unit)
        return Folders(
            root=self.manifest.root,
            cwd=trees[home] if home else self.manifest.root,
            build=build,
            out=out,
            work=work,
            install=install,
            owns_out=out == self._place("out", unit),
            logs=self._place("logs", unit),
            cache=self._place("cache/units", unit),
        )

    def _variables(
        self, unit: Unit, target: Target, folders: Folders, trees: Mapping[str, Path]
    ) -> dict[str, str]:
        needs = self.all_needs(unit)
        visible: Iterable[Unit] = (*reversed(needs), *(self.members(unit) if unit.role is Role.ROW else ()))
        sources = (name for each in (unit, *needs) for name in self.sources(each))
        return {
            "DRYWARP_ROOT": str(folders.root),
            "DRYWARP_BUILD": str(folders.build),
            "DRYWARP_OUT": str(folders.out),
            "DRYWARP_TARGET": unit.target or "",
            "DRYWARP_BACKEND": target.backend.value if unit.target else "",
            "DRYWARP_ARCH": ";".join(self._archs.get(unit.target or "", ())),
            "DRYWARP_PROFILE": unit.profile or "",
            **{
                f"DRYWARP_OUT_{variable_suffix(each.name)}": str(self._out(each))
                for each in visible
                if each.role is Role.COMPONENT
            },
            **{f"DRYWARP_SOURCE_{variable_suffix(name)}": str(trees[name]) for name in sources},
        }


def _without(env: Mapping[str, str], profile: Mapping[str, str]) -> dict[str, str]:
    """A profile's variable beats a component's, unless the component adds to it."""
    return {
        name: value for name, value in env.items() if name not in profile or name in mentioned({name: value})
    }
