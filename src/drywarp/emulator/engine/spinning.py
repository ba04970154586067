"""Tells a wave that waits for memory to change from one that is getting on (rule B6).

A wave is stuck once a trip round a loop leaves both memory and all of its own state as they were.
"""

from typing import Final

from drywarp.emulator.engine.access import ATOMIC, DEVICE_SCOPE, FLAG, Site
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.lines import MIX
from drywarp.emulator.engine.reporting import report_instruction
from drywarp.emulator.engine.state import TRIP_LOADS, Wave
from drywarp.emulator.native.bare import call, inlined, native, words_at

_FROM_GLOBAL: Final = 2
_PATIENCE: Final = 1024  # trips before a loop that counts, and reads no known flag, lets others run


@inlined
def memory_version(wave: Wave) -> int:
    return wave.worker.version + wave.group.version


@inlined
def note_load(wave: Wave, site: Site, lane: int, address: int, is_shared: int) -> None:
    wave.trip_digest = (wave.trip_digest + address) * MIX | 1
    wave.trip_loads[wave.trip_load_count & TRIP_LOADS - 1] = site.index
    wave.trip_load_count += 1
    wave.coherent_loads += site.scope == DEVICE_SCOPE
    if site.action == ATOMIC and site.returns:
        wave.took_work |= 1 if is_shared else _FROM_GLOBAL
    if site.action != ATOMIC:
        wave.read_site, wave.read_address, wave.read_version = site, address, memory_version(wave)
    wave.last_address, wave.last_is_shared = address, is_shared
    wave.last_lane = -1 if site.is_scalar else lane


@native
def hashed(digest: int, address: int, size: int) -> int:
    for word in range((size + 3) // 4):
        digest = (digest ^ digest >> 29 ^ words_at(address)[word]) * MIX
    return digest


@inlined
def should_yield(wave: Wave, branch: int) -> bool:
    """To be called at each backward branch that is taken."""
    if not wave.trip_digest:
        return False
    trip = (wave.trip_digest + branch) * MIX + memory_version(wave)
    if trip == wave.last_trip:
        yields = _repeat(wave)
    else:
        wave.last_trip, wave.repeats, yields = trip, 0, False
    # A poll of many flags is a loop in a loop, and no trip repeats the last.
    if wave.coherent_loads >= _PATIENCE:
        yields |= wave.patience_version == memory_version(wave)
        wave.coherent_loads, wave.patience_version = 0, memory_version(wave)
    # One wave would otherwise drain a queue alone, and its jobs could race with nothing.
    yields |= wave.took_work != 0
    wave.group.took_work |= wave.took_work & _FROM_GLOBAL
    wave.trip_digest = wave.trip_load_count = wave.trip_barriers = wave.took_work = 0
    return yields


@native
def _repeat(wave: Wave) -> bool:
    """The trip loaded from the same places as the one before, and memory has not changed."""
    launch, loads = wave.launch, min(wave.trip_load_count, TRIP_LOADS)
    wave.repeats += 1
    if wave.stuck_at == memory_version(wave):
        return True
    is_checkpoint = wave.repeats & wave.repeats - 1 == 0
    if is_checkpoint or (wave.repeats - 1) & (wave.repeats - 2) == 0:  # or the trip after one: a hash is slow
        state = call(launch.hash_wave, wave.address, 0, 0)
        for lane in range(launch.lanes):
            state = hashed(state, wave.private + lane * launch.private_size, wave.private_used)
        if state == wave.last_state and wave.repeats > 1:
            wave.stuck_at, wave.stuck_with_barrier = memory_version(wave), wave.trip_barriers
            wave.stuck_load = wave.trip_loads[(wave.trip_load_count - 1) & TRIP_LOADS - 1]
            for load in range(0 if wave.trip_barriers else loads):
                report_instruction(wave, Cause.POLLS.value, wave.trip_loads[load], 0)
            return True
        wave.last_state = state
    reads_flag = False
    for load in range(loads):
        reads_flag |= launch.marks[wave.trip_loads[load]] & FLAG != 0
    return wave.repeats > 2 and (reads_flag or (is_checkpoint and wave.repeats >= _PATIENCE))
