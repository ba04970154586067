"""Moves each active lane's data between registers and host memory. The places are known to be valid."""

from drywarp.emulator.engine.access import MOST_LANES, PROBED, READ, WRITE, Access, Site
from drywarp.emulator.engine.lines import MIX
from drywarp.emulator.engine.state import Launch, Touch, Wave
from drywarp.emulator.native.bare import (
    BLOCK,
    bytes_at,
    call,
    halves_at,
    highest_word,
    inlined,
    lowest_bit,
    lowest_word,
    native,
    words_at,
)
from drywarp.emulator.native.structs import Pointer


@inlined
def every_lane(lanes: int) -> int:
    return (2 << lanes - 1) - 1


@inlined
def bounds(access: Access, places: Pointer[int], mask: int) -> tuple[int, int]:
    """The lowest and the highest place."""
    low = high = places[lowest_bit(mask)]
    if mask == every_lane(access.lanes):
        for lane in range(access.lanes):
            low, high = min(low, places[lane]), max(high, places[lane])
    else:
        while mask:
            low, high = min(low, places[lowest_bit(mask)]), max(high, places[lowest_bit(mask)])
            mask &= mask - 1
    return low, high


@inlined
def offset_bounds(access: Access, mask: int) -> tuple[int, int]:
    if access.lanes < BLOCK or mask != every_lane(access.lanes):
        return bounds(access, access.offsets, mask)
    first, last = access.offsets.address, access.offsets.address + 4 * (access.lanes - BLOCK)
    return min(lowest_word(first), lowest_word(last)), max(highest_word(first), highest_word(last))


@inlined
def run_from(places: Pointer[int], mask: int, size: int) -> int:
    """How many lanes, from the lowest of the mask on, have bytes that follow one another."""
    first = lowest_bit(mask)
    lane, end = first + 1, first + lowest_bit(~(mask >> first) & every_lane(MOST_LANES - first))
    while lane < min(end, MOST_LANES) and places[lane] == places[lane - 1] + size:
        lane += 1
    return lane - first


@native
def fill_unwritten(launch: Launch, site: Site, line: int, unwritten: int) -> None:
    """Gives bytes that nothing wrote the leftovers that this instruction is to find there."""
    filler = launch.filler if launch.marks[site.index] & PROBED else 0
    while unwritten:
        byte, unwritten = lowest_bit(unwritten), unwritten & unwritten - 1
        bytes_at(line)[byte] = filler >> 8 * (byte % 8)


@inlined
def word_at(address: int, size: int) -> int:
    """A word at most."""
    return words_at(address)[0] if size >= 4 else halves_at(address)[0] if size == 2 else bytes_at(address)[0]


@inlined
def value_at(address: int, size: int) -> int:
    """Two words at most."""
    return word_at(address, size) | (word_at(address + 4, 4) << 32 if size == 8 else 0)


@inlined
def _write(address: int, size: int, value: int) -> None:
    if size >= 4:
        words_at(address)[0] = value
    elif size == 2:
        halves_at(address)[0] = value
    else:
        bytes_at(address)[0] = value


@inlined
def _deliver(access: Access, lane: int, value: int) -> None:
    """Widens a byte or a half into its register."""
    site, sign = access.site, access.site.is_signed << 8 * access.size - 1
    value = (value ^ sign) - sign << site.shift
    access.target[lane] = value & site.result_bits | access.target[lane] & site.kept_bits


@inlined
def stored_word(access: Access, word: int, lane: int) -> int:
    value = access.source[word * access.lanes + lane]
    return value if access.size >= 4 else value >> access.site.shift & (1 << 8 * access.size) - 1


@native
def load(access: Access, base: int, places: Pointer[int], mask: int) -> None:
    lanes, size, target = access.lanes, access.size, access.target
    if size >= 4 and mask == every_lane(lanes):
        for word in range(size // 4):
            row, start = words_at(target.address + 4 * word * lanes), base + 4 * word
            for lane in range(lanes):
                row[lane] = words_at(start + places[lane])[0]
        return
    while mask:
        lane, mask = lowest_bit(mask), mask & mask - 1
        if size < 4:
            _deliver(access, lane, word_at(base + places[lane], size))
        for word in range(size // 4):
            target[word * lanes + lane] = words_at(base + places[lane])[word]


@native
def load_zeros(access: Access, mask: int) -> None:
    """The result of an access that reaches no memory."""
    if access.site.action != READ and not access.site.returns:
        return
    while mask:
        lane, mask = lowest_bit(mask), mask & mask - 1
        if access.size < 4:
            _deliver(access, lane, 0)
        for word in range(access.size // 4):
            access.target[word * access.lanes + lane] = 0


@native
def store(access: Access, base: int, places: Pointer[int], mask: int, flips: Pointer[int]) -> bool:
    """True if memory changed."""
    lanes, size, changes = access.lanes, access.size, 0
    for word in range((size + 3) // 4):
        start = base + 4 * word
        if size >= 4 and mask == every_lane(lanes):
            row = words_at(access.source.address + 4 * word * lanes)
            for lane in range(lanes):
                place, value = words_at(start + places[lane]), row[lane]
                flip = place[0] ^ value
                place[0], flips[4 * lane + word], changes = value, flip, changes | flip
            continue
        left = mask
        while left:
            lane, left = lowest_bit(left), left & left - 1
            value = stored_word(access, word, lane)
            flip = word_at(start + places[lane], size) ^ value
            _write(start + places[lane], size, value)
            flips[4 * lane + word], changes = flip, changes | flip
    return changes != 0


@inlined
def atomic_operand(rows: Pointer[int], access: Access, lane: int) -> int:
    return rows[lane] | rows[access.lanes + lane] << 32 if access.size == 8 else rows[lane]


@native
def update(access: Access, base: int, places: Pointer[int], mask: int) -> bool:
    """An atomic, lane after lane. True if memory changed."""
    site, size, changes = access.site, access.size, 0
    while mask:
        lane, mask = lowest_bit(mask), mask & mask - 1
        address = base + places[lane]
        old = value_at(address, size)
        new = call(
            site.combine,
            old,
            atomic_operand(access.source, access, lane),
            atomic_operand(access.second_source, access, lane),
        )
        for word in range((size + 3) // 4):
            _write(address + 4 * word, size, new >> 32 * word)
            changes |= word_at(address + 4 * word, size) ^ old >> 32 * word & 0xFFFFFFFF
            if site.returns:
                access.target[word * access.lanes + lane] = old >> 32 * word
    return changes != 0


@native
def transfer(access: Access, base: int, places: Pointer[int], mask: int, flips: Pointer[int]) -> bool:
    """True if memory changed."""
    if access.site.action == READ:
        load(access, base, places, mask)
        return False
    if access.site.action == WRITE:
        return store(access, base, places, mask, flips)
    return update(access, base, places, mask)


@inlined
def describe(touch: Touch, wave: Wave, access: Access, mask: int, is_shared: int) -> None:
    touch.wave, touch.site, touch.time = wave, access.site, wave.time
    touch.mask, touch.size = mask, access.size
    touch.is_shared, touch.is_entered, touch.is_checked = is_shared, 0, 0
    touch.retired[0], touch.retired[1] = wave.retired[0], wave.retired[1]


@native
def add_to_digest(wave: Wave, access: Access, places: Pointer[int], mask: int, with_data: bool) -> None:
    digest = wave.worker.digest
    while mask:
        lane, mask = lowest_bit(mask), mask & mask - 1
        digest = (digest ^ digest >> 29 ^ places[lane]) * MIX
        for word in range((access.size + 3) // 4 if with_data else 0):
            digest = (digest ^ digest >> 29 ^ stored_word(access, word, lane)) * MIX
    wave.worker.digest = digest
