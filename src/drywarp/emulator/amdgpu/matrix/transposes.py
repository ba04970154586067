"""The transposed LDS reads of gfx950: ds_read_b64_tr_b16, _b8 and _b4, and ds_read_b96_tr_b6 (CDNA4 ISA 11.4)."""

from typing import Final

from drywarp.emulator.amdgpu.registers import LANES

_GROUP: Final = 16  # lanes that exchange elements
_ELEMENTS: Final = {16: 4, 8: 8, 6: 16, 4: 16}  # that a lane reads, by their bits


def element_sources(bits: int) -> list[int]:
    """Entry `lane * n + i` is the `source_lane * n + j` that becomes that lane's element i.

    Each lane reads n elements from its own address. Those of a group, in order, make n rows of 16, and each lane
    of the group is left with one column.
    """
    count = _ELEMENTS[bits]
    return [
        (lane - lane % _GROUP) * count + row * _GROUP + lane % _GROUP
        for lane in range(LANES)
        for row in range(count)
    ]
