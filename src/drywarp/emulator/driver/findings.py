"""Words the faults of one launch."""

from collections.abc import Hashable
from typing import Final

from msgspec.structs import replace

from drywarp.binary.items import stable_name
from drywarp.emulator.driver.faults import UNWRITTEN, faults
from drywarp.emulator.driver.seen import Party, Seen, lowest_waits
from drywarp.emulator.driver.task import Task, Wording
from drywarp.emulator.driver.verdict import Verdict
from drywarp.emulator.engine.access import ACTION_NAMES, ACTION_VERBS, READ
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.flags import without_registers
from drywarp.emulator.memory import Memory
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
from drywarp.system.text import counted

# The causes that are not about an access to memory, with the roles of their two sides.
_ROLES: Final = {
    Cause.READ_IN_FLIGHT: ("load", "read"),
    Cause.WRITE_IN_FLIGHT: ("load", "write"),
    Cause.TRAP: ("trap", "trap"),
    Cause.BARRIER_NEVER_FILLS: ("barrier", "barrier"),
    Cause.BARRIER_DIVERGES: ("barrier", "other"),
    Cause.CALLER_NOT_IN_MASK: ("caller", "caller"),
    Cause.SOURCE_NOT_IN_MASK: ("shuffle", "shuffle"),
    Cause.LANES_NEVER_MEET: ("waiting", "other"),
}
_ACCESS_ROLES: Final = {Cause.DEADLOCK: ("poll", "barrier"), Cause.WILD_JUMP: ("jump", "jump")}
_IN_REGISTERS: Final = (Cause.READ_IN_FLIGHT, Cause.WRITE_IN_FLIGHT)
_WANT_BARRIER: Final = (Cause.NO_BARRIER, Cause.NO_WARP_BARRIER)
_AFTER_FREE: Final = Wording(
    Kind.USE_AFTER_FREE,
    "",
    "the kernel {first_does} {place}, which has been freed",
    "free the buffer only after the last launch that uses it",
)


def where(site: Site) -> str:
    return f"{site.offset:+}" + (f" ({site.file}:{site.line})" if site.file else "")


def findings_of(task: Task, memory: Memory, verdict: Verdict) -> tuple[Finding, ...]:
    writer = _Writer(task, memory, verdict)
    # Shuffles routinely fetch values that are then dropped.
    events = [
        seen
        for seen in verdict.result.events
        if seen.cause is not Cause.SOURCE_NOT_IN_MASK or seen.first.instruction in verdict.harmful_reads
    ]
    return with_unique_ids(worst_first(map(writer.finding, faults(events, writer.likeness))))


class _Writer:
    def __init__(self, task: Task, memory: Memory, verdict: Verdict) -> None:
        self._task, self._memory, self._verdict = task, memory, verdict

    def likeness(self, seen: Seen) -> Hashable:
        """Unrolling repeats a line of source. With no lines, it repeats an instruction on one buffer."""
        sites = [self._task.site(party.instruction) for party in (seen.first, seen.second)]
        buffer = None if seen.is_shared or seen.cause in _ROLES else self._memory.nearest(seen.place)
        if all(site.line for site in sites):
            return (buffer, *((site.file, site.line) for site in sites))
        if seen.first.instruction == seen.second.instruction and seen.cause not in _ROLES:
            return (buffer, (sites[0].instruction or "").partition(" ")[0])
        if seen.cause in _WANT_BARRIER and self._task.is_compiled:  # each trip writes the same array alike
            sides = zip((seen.first, seen.second), sites, strict=True)
            return (buffer, *(a.action != READ and without_registers(b.instruction or "") for a, b in sides))
        return (seen.first.instruction, seen.second.instruction)

    def finding(self, fault: list[Seen]) -> Finding:
        task = self._task
        seen = next((each for each in fault if self._severity(each) is Severity.ERROR), fault[0])
        wording, place, sites = self._wording(seen), self._place(seen), self._sites(seen)
        waits = [each.wait for each in fault if each.second.instruction == seen.second.instruction]
        words = {
            "place": place,
            "first": where(sites[0]),
            "second": where(sites[-1]),
            "first_does": ACTION_VERBS[seen.first.action],
            "second_does": ACTION_VERBS[seen.second.action],
            "wait": task.wait_text(lowest_waits(waits)),
        }
        kind = wording.kind or (Kind.SHARED_RACE if seen.is_shared else Kind.GLOBAL_RACE)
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
            count=sum(each.times for each in fault),
            sites=sites,
            rule=wording.rule or None,
            distance=seen.distance if seen.cause in _IN_REGISTERS else None,
            address=None if seen.cause in _ROLES else place,
            details=self._details(seen, fault),
        )

    def _wording(self, seen: Seen) -> Wording:
        is_freed = seen.cause is Cause.OUTSIDE_BUFFERS and self._memory.freed_at(seen.place)
        return _AFTER_FREE if is_freed else self._task.wordings[seen.cause]

    def _details(self, seen: Seen, fault: list[Seen]) -> tuple[Detail, ...]:
        places = f", at {len(fault):,} places in the code" if len(fault) > 1 else ""
        details = [Detail("seen", counted(sum(each.times for each in fault), "time") + places)]
        if seen.cause in UNWRITTEN:
            is_harmful = seen.first.instruction in self._verdict.harmful_reads
            effect = "other leftovers change" if is_harmful else "no leftovers that were tried change"
            details.append(Detail("effect", f"{effect} a store, an address or a branch"))
        if seen.cause is Cause.TRAP and (printed := self._verdict.result.output.strip()):
            details.append(Detail("printed", printed.splitlines()[-1].decode(errors="replace")))
        return tuple(details)

    def _severity(self, seen: Seen) -> Severity:
        if seen.cause in _IN_REGISTERS:
            return Severity.ERROR if seen.distance <= NEAR else Severity.WARNING
        if seen.cause in UNWRITTEN and seen.first.instruction in self._verdict.harmful_reads:
            return Severity.ERROR
        return self._wording(seen).severity

    def _place(self, seen: Seen) -> str:
        if seen.cause in _IN_REGISTERS:
            return self._task.register_name(seen.place)
        if seen.is_shared or seen.cause is Cause.OUTSIDE_SHARED:
            return f"{self._task.shared_name} byte {seen.place}"
        if seen.cause is Cause.OUTSIDE_PRIVATE:
            return f"private byte {seen.place}"
        buffer = self._memory.nearest(seen.place)
        if seen.cause is Cause.OUTSIDE_BUFFERS:
            buffer = self._memory.freed_at(seen.place) or buffer
        return buffer.place(seen.place) if buffer else f"address {seen.place % (1 << 64):#x}"

    def _sites(self, seen: Seen) -> tuple[Site, ...]:
        actions = (ACTION_NAMES[seen.first.action], ACTION_NAMES[seen.second.action])
        roles = _ROLES.get(seen.cause) or _ACCESS_ROLES.get(seen.cause) or actions
        sites = tuple(map(self._site, roles, (seen.first, seen.second)))
        is_one_sided = seen.first == seen.second or (
            seen.cause is Cause.DEADLOCK and sites[0].offset == sites[1].offset
        )
        return sites[:1] if is_one_sided else sites

    def _site(self, role: str, party: Party) -> Site:
        width, height, _ = self._task.grid
        group = (party.group % width, party.group // width % height, party.group // width // height)
        site = self._task.site(party.instruction)
        return replace(site, role=role, workgroup=group, wave=party.wave, lane=party.lane)
