"""Why a change or a label selects a unit, if it does."""

from collections.abc import Collection

from drywarp.manifest.records import Component, Manifest, Row
from drywarp.plan.graph import Providers
from drywarp.plan.impact import Impact
from drywarp.plan.jobs import Cause, Role, Unit


class Causes:
    def __init__(
        self,
        manifest: Manifest,
        providers: Providers,
        impact: Impact,
        labels: Collection[str],
        *,
        dependants: bool,
    ) -> None:
        self._manifest, self._impact, self._dependants = manifest, impact, dependants
        self._labels = {label.casefold() for label in labels}  # as GitHub compares them
        self.changed: dict[Unit, Cause] = {}
        for unit, needs in providers.items():
            if reason := self._touched(unit):
                self.changed[unit] = Cause(reason)
            elif dependants and (need := next((each for each in needs if each in self.changed), None)):
                self.changed[unit] = Cause(f"{unit.name} needs {need.name}", self.changed[need])

    def of(self, unit: Unit) -> Cause | None:
        if unit.role is Role.COMPONENT:  # a label changes nothing, so it wakes no dependant
            return self.changed.get(unit) or self._labelled(self._manifest.components[unit.name].labels)
        check = self._manifest.checks[unit.name]
        if reason := self._impact.checks.get(unit.name):
            return Cause(reason)
        if check.paths is not None or check.labels:
            return self._labelled(check.labels)
        if check.component is None:
            return Cause(self._impact.anything) if self._impact.anything else None
        built = self.of(Unit(Role.COMPONENT, check.component, unit.target, unit.profile))
        return Cause(f"{check.component} is selected", built) if built else None

    def against(self, role: Role, name: str) -> str:
        """Why nothing selects it."""
        if role is Role.CHECK:
            check = self._manifest.checks[name]
            reasons = ["none of its paths changed"] if check.paths is not None else []
            if not (reasons := reasons + _lacking(check.labels)) and check.component:
                return f"{check.component} is not selected on any of its targets"
        else:
            component = self._manifest.components[name]
            reasons = ["none of its paths changed"]
            if component.needs:
                reasons += [
                    "nothing that it needs changed" if self._dependants else "the lane selects no dependants"
                ]
            reasons += _lacking(component.labels)
        return ", and ".join(reasons) if reasons and self._impact.anything else self._idle(role, name)

    def _idle(self, role: Role, name: str) -> str:
        owner = (self._manifest.checks if role is Role.CHECK else self._manifest.components)[name]
        return ", and ".join([self._impact.nothing, *_lacking(owner.labels)])

    def _touched(self, unit: Unit) -> str | None:
        manifest, impact = self._manifest, self._impact
        component = manifest.components[unit.name]
        if reason := impact.components.get(unit.name):
            return reason
        owners: list[Component | Row] = [
            component,
            *([manifest.rows[component.row]] if component.row else []),
        ]
        homes = (manifest.source_for(owner, unit.target or "") for owner in owners)
        sources = list(filter(None, (*homes, *component.needed_sources)))
        if moved := next((name for name in sources if name in impact.sources), None):
            return impact.sources[moved]
        if component.paths is None:  # every path, but for the files of sources other than its own
            return impact.ordinary if sources else impact.anything
        return None

    def _labelled(self, labels: tuple[str, ...]) -> Cause | None:
        label = next((label for label in labels if label.casefold() in self._labels), None)
        return None if label is None else Cause(f'the label "{label}" is set')


def _lacking(labels: tuple[str, ...]) -> list[str]:
    return ["no label " + " or ".join(f'"{label}"' for label in labels) + " is set"] if labels else []
