"""Words a launch's verdict: its findings, and what it covered."""

import math
from collections.abc import Hashable
from typing import Final

from msgspec.structs import replace

from drywarp.binary.items import stable_name
from drywarp.emulator.driver.attempt import Party, Result, Seen, lowest_waits
from drywarp.emulator.driver.faults import faults
from drywarp.emulator.driver.task import Task
from drywarp.emulator.driver.verdict import Verdict, run_launch
from drywarp.emulator.engine import state
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.memory import Memory
from drywarp.emulator.options import WORKGROUP_INSTRUCTIONS, Options
from drywarp.isa.effects import NEAR
from drywarp.isa.instruction import without_constants
from drywarp.results.findings import (
    Detail,
    Finding,
    Kind,
    Severity,
    Site,
    stable_id,
    with_unique_ids,
    worst_first,
)
from drywarp.results.outcome import Coverage, KernelRuns, Outcome, Scope, incomplete
from drywarp.system.text import counted

_ACTIONS: Final = ("read", "write", "atomic")
_VERBS: Final = ("reads", "writes", "updates")
_ROLES: Final = {
    Cause.READ_IN_FLIGHT: ("load", "read"),
    Cause.WRITE_IN_FLIGHT: ("load", "write"),
    Cause.DEADLOCK: ("poll", "barrier"),
    Cause.TRAP: ("trap", "trap"),
    Cause.WILD_JUMP: ("jump", "jump"),
}
_IN_REGISTERS: Final = (Cause.READ_IN_FLIGHT, Cause.WRITE_IN_FLIGHT)


def launch_outcome(task: Task, memory: Memory, options: Options) -> Outcome:
    subject = f"{task.artifact}: {task.kernel}"
    if math.prod(task.grid) > state.MOST_GROUPS:
        return incomplete(
            f"{subject} has more than {state.MOST_GROUPS:,} workgroups, which the emulator cannot number"
        )
    verdict = run_launch(task, memory, options)
    result, runnable = verdict.result, task.runnable
    wording = _Wording(task, memory, verdict)
    findings = [wording.finding(fault) for fault in faults(result.events, wording.likeness)]
    runs = KernelRuns(
        artifact=task.artifact,
        arch=task.arch,
        kernel=task.kernel,
        executed=int(result.counts.sum()),
        instructions=int(runnable.sum()),
        reached=int((runnable & (result.counts > 0)).sum()),
    )
    reason = _unfinished(task, result, options)
    coverage = Coverage(
        kernels=1,
        instructions=runs.executed,
        launches=1,
        runs=(runs,),
        unchecked=(f"{subject} {reason}",) if reason else (),
        excused=() if options.checks else (f"{subject} ran with the checks off",),
    )
    # A launch sees only the paths that its arguments take, so it cannot show that a scan's finding is gone.
    kinds = {each.kind for each in task.wordings.values() if each.kind} | {Kind.SHARED_RACE, Kind.GLOBAL_RACE}
    is_whole = options.checks and result.stop == state.FINISHED
    examined = frozenset(
        Scope(kind, task.artifact, task.arch) for kind in kinds - {Kind.REGISTER_HAZARD} if is_whole
    )
    return Outcome(findings=with_unique_ids(worst_first(findings)), coverage=coverage, examined=examined)


def _unfinished(task: Task, result: Result, options: Options) -> str | None:
    if result.stop == state.UNSUPPORTED:
        site = task.site(result.stop_instruction)
        return f"reached `{site.instruction}` at {_where(site)}: {task.refusal(result.stop_instruction)}"
    if result.stop == state.OVER_BUDGET:
        limit = counted(options.max_instructions or WORKGROUP_INSTRUCTIONS, "instruction")
        unended = "it had not ended" if options.max_instructions else "no workgroup had ended"
        return f"was stopped after {limit}, when {unended}; --max-instructions sets the limit"
    if result.stop == state.OUT_OF_MEMORY:
        return "needs more memory to check than this machine has"
    return None if result.stop == state.FINISHED else "was cut short, and the rest of the launch did not run"


def _where(site: Site) -> str:
    return f"{site.offset:+}" + (f" ({site.file}:{site.line})" if site.file else "")


class _Wording:
    def __init__(self, task: Task, memory: Memory, verdict: Verdict) -> None:
        self._task, self._memory, self._harmful = task, memory, verdict.harmful_reads

    def likeness(self, seen: Seen) -> Hashable:
        """Unrolling repeats a line of source. With no lines, it repeats an instruction on one buffer."""
        sites = [self._task.site(party.instruction) for party in (seen.first, seen.second)]
        is_global = not seen.is_shared and seen.cause not in _IN_REGISTERS
        buffer = self._memory.nearest(seen.place) if is_global else None
        if all(site.line for site in sites):
            return (buffer, *((site.file, site.line) for site in sites))
        if seen.first.instruction == seen.second.instruction:
            return (buffer, (sites[0].instruction or "").partition(" ")[0])
        return (seen.first.instruction, seen.second.instruction)

    def finding(self, fault: list[Seen]) -> Finding:
        task = self._task
        seen = next((each for each in fault if self._severity(each) is Severity.ERROR), fault[0])
        wording, place = task.wordings[seen.cause], self._place(seen)
        roles = _ROLES.get(seen.cause) or (_ACTIONS[seen.first.action], _ACTIONS[seen.second.action])
        sites = [
            self._site(role, party) for role, party in zip(roles, (seen.first, seen.second), strict=True)
        ]
        if seen.first[:3] == seen.second[:3] and seen.cause not in (Cause.LANES_CLASH, *_IN_REGISTERS):
            del sites[1]
        words = {
            "place": place,
            "shared": task.shared_name,
            "first": _where(sites[0]),
            "second": _where(sites[-1]),
            "first_does": _VERBS[seen.first.action],
            "second_does": _VERBS[seen.second.action],
            "wait": task.wait_text(lowest_waits([each.wait for each in fault if each.second == seen.second])),
        }
        kind = wording.kind or (Kind.SHARED_RACE if seen.is_shared else Kind.GLOBAL_RACE)
        count = sum(each.times for each in fault)
        pairs = f", at {len(fault):,} places in the code" if len(fault) > 1 else ""
        details = [Detail("seen", f"{counted(count, 'time')}{pairs}")]
        if seen.cause is Cause.UNWRITTEN_SHARED:
            is_harmful = seen.first.instruction in self._harmful
            effect = "other leftovers change" if is_harmful else "no leftovers that were tried change"
            details.append(Detail("effect", f"{effect} a store, an address or a branch"))
        texts = (without_constants(site.instruction or "") for site in sites)
        return Finding(
            kind=kind,
            severity=self._severity(seen),
            message=wording.message.format_map(words) + (f" (rule {wording.rule})" if wording.rule else ""),
            fix=wording.fix.format_map(words),
            id=stable_id(kind, stable_name(task.artifact), task.arch, task.kernel, wording.rule, *texts),
            artifact=task.artifact,
            arch=task.arch,
            kernel=task.kernel,
            count=count,
            sites=tuple(sites),
            rule=wording.rule or None,
            distance=seen.distance if seen.cause in _IN_REGISTERS else None,
            address=None if seen.cause in (Cause.TRAP, *_IN_REGISTERS) else place,
            details=tuple(details),
        )

    def _severity(self, seen: Seen) -> Severity:
        if seen.cause in _IN_REGISTERS:
            return Severity.ERROR if seen.distance <= NEAR else Severity.WARNING
        if seen.cause is Cause.UNWRITTEN_SHARED and seen.first.instruction in self._harmful:
            return Severity.ERROR
        return self._task.wordings[seen.cause].severity

    def _place(self, seen: Seen) -> str:
        if seen.cause in _IN_REGISTERS:
            return self._task.register_name(seen.place)
        if seen.is_shared or seen.cause is Cause.OUTSIDE_SHARED:
            return f"{self._task.shared_name} byte {seen.place}"
        if seen.cause is Cause.OUTSIDE_PRIVATE:
            return f"private byte {seen.place}"
        buffer = self._memory.nearest(seen.place)
        return buffer.place(seen.place) if buffer else f"address {seen.place % (1 << 64):#x}"

    def _site(self, role: str, party: Party) -> Site:
        width, height, _ = self._task.grid
        group = (party.group % width, party.group // width % height, party.group // width // height)
        return replace(
            self._task.site(party.instruction), role=role, workgroup=group, wave=party.wave, lane=party.lane
        )
