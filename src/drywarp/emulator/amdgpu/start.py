"""What a launch starts from."""

import msgspec

from drywarp.emulator.backend import Extent


class Start(msgspec.Struct, frozen=True, kw_only=True):
    """The state that the hardware derives from the descriptor and the dispatch packet."""

    entry: int  # the first instruction to run, as an address in the code object
    base: int  # the device address of the code object's address 0
    items: Extent  # work-items in the grid. The last workgroup of a dimension may be partial.
    block: Extent
    shared: int  # bytes of LDS, static and dynamic, not rounded
    scratch: int  # bytes for each work-item
    scalars: tuple[int, ...]  # s0 onwards: the user SGPRs, preloaded arguments included
    group_id_registers: Extent  # the SGPR that gets each of the workgroup's ids, or -1
    group_info_register: int  # or -1
    item_id_dimensions: int  # how many of the work-item's ids v0 holds: 1 to 3
    vector_registers: int  # allocated to each wave: VGPRs and AGPRs together
    accumulator_offset: int  # how many of those are VGPRs
    mode: int  # the MODE register
    split_groups: bool  # TG_SPLIT: the waves of a workgroup may not share an L1
