"""The checks that need the values of an access, and not only its places (rules W7 and W11)."""

from drywarp.emulator.engine.access import COUNTS, GUESSES, Access
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.lanes import atomic_operand, bounds, stored_word, value_at, word_at
from drywarp.emulator.engine.reporting import event_for, report_instruction, set_side
from drywarp.emulator.engine.spinning import memory_version
from drywarp.emulator.engine.state import Wave
from drywarp.emulator.native.bare import inlined, lowest_bit, native
from drywarp.emulator.native.structs import Pointer


@native
def check_clash(
    wave: Wave, access: Access, base: int, places: Pointer[int], mask: int, is_shared: int
) -> None:
    """After a store: a lane whose value is not there was overwritten, and lanes that count count only once."""
    size, descents = access.size, 0
    for lane in range(1, access.lanes):
        descents |= places[lane] < places[lane - 1] + size
    if not descents:
        return
    counts = wave.launch.marks[access.site.index] & COUNTS
    left = mask
    while left:
        lane, left = lowest_bit(left), left & left - 1
        is_lost = False
        for word in range((size + 3) // 4):
            is_lost |= word_at(base + places[lane] + 4 * word, size) != stored_word(access, word, lane)
        rival = _rival(access, places, mask & ~(1 << lane) if is_lost else left * (counts != 0), lane)
        if rival < 0:
            continue
        cause = Cause.LANES_CLASH.value if is_lost else _counting_cause(access, places, mask)
        event = event_for(wave.worker, cause, access.site.index, access.site.index, is_shared)
        if not event.count:
            event.place = places[lane]
            set_side(event.first, access.site, wave.actor, lane)
            set_side(event.second, access.site, wave.actor, rival)
        event.count += 1


@inlined
def _rival(access: Access, places: Pointer[int], others: int, lane: int) -> int:
    """The last of those lanes to share a byte with this one, or -1."""
    rival = -1
    while others:
        other, others = lowest_bit(others), others & others - 1
        rival = other if abs(places[other] - places[lane]) < access.size else rival
    return rival


@inlined
def _counting_cause(access: Access, places: Pointer[int], mask: int) -> int:
    """If every lane has the same place, the wave may mean to count once."""
    low, high = bounds(access, places, mask)
    return Cause.ALL_LANES_COUNT.value if low == high else Cause.SOME_LANES_COUNT.value


@native
def check_guess(wave: Wave, access: Access, base: int, places: Pointer[int], mask: int) -> None:
    """Before a compare-and-swap. If the word is as the wave last loaded it, a guess from that load is right."""
    lane, load = lowest_bit(mask), wave.read_site
    is_fresh = wave.read_address == places[lane] and wave.read_version == memory_version(wave)
    if load.address and is_fresh and not wave.launch.marks[load.index] & GUESSES:
        expected = atomic_operand(access.second_source, access, lane)
        if value_at(base + places[lane], access.size) != expected:
            report_instruction(wave, Cause.IS_NO_GUESS.value, load.index, 0)
    wave.read_address = -1
