"""Which bytes of a buffer a launch uses, for a runtime that looks across launches."""

from drywarp.emulator.engine.access import ATOMIC, DEVICE_SCOPE, WRITE, Access
from drywarp.emulator.engine.buffers import open_buffer, save_pages
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.lanes import fill_unwritten, run_from
from drywarp.emulator.engine.lines import byte_mask
from drywarp.emulator.engine.reporting import report_access
from drywarp.emulator.engine.shadow import LINE, PAGE, TRACKED, Buffer
from drywarp.emulator.engine.state import Wave
from drywarp.emulator.native.bare import atomic_max, atomic_or, lowest_bit, native


@native
def leave_footprint(wave: Wave, access: Access, buffer: Buffer, mask: int) -> None:
    """Before the data moves. It also reports reads of bytes that hold no value."""
    action, size, first_line = access.site.action, access.size, buffer.start // LINE
    # Another launch has other workgroups, for which an atomic of narrow scope is a plain write.
    recorded = WRITE if action == ATOMIC and access.site.scope != DEVICE_SCOPE else action
    while mask:
        lane, count = lowest_bit(mask), run_from(access.addresses, mask, size)
        start, end = access.addresses[lane], access.addresses[lane] + count * size
        mask &= -2 << lane + count - 1
        for number in range(start >> 6, (end - 1 >> 6) + 1):
            used = byte_mask(start - number * LINE, end - number * LINE)
            line = buffer.footprint[number - first_line]
            if action != WRITE and buffer.defined.address:
                unwritten = used & ~(
                    buffer.defined[number - first_line] | line.masks[WRITE] | line.masks[ATOMIC]
                )
                if unwritten:
                    reader = lane + (number * LINE + lowest_bit(unwritten) - start) // size
                    _read_unwritten(wave, access, buffer, reader, number * LINE, unwritten)
            if used & ~line.masks[recorded]:
                atomic_or(line.masks.address + 8 * recorded, used)
                buffer.visited[(number - first_line) * LINE // PAGE] = 1
            if access.site.index > line.instructions[recorded]:
                atomic_max(line.instructions.address + 8 * recorded, access.site.index)


@native
def _read_unwritten(
    wave: Wave, access: Access, buffer: Buffer, lane: int, start: int, unwritten: int
) -> None:
    first = start + lowest_bit(unwritten)
    report_access(wave, Cause.UNWRITTEN_GLOBAL.value, access.site, lane, first, 0)
    if wave.launch.probes:
        open_buffer(wave.worker, buffer, True)
        if buffer.state == TRACKED:
            save_pages(wave.launch, buffer, first, min(start + LINE, buffer.end))
            fill_unwritten(wave.launch, access.site, buffer.host + start, unwritten)
