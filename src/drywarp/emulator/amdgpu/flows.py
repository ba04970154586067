"""Describes AMD instructions for the search for flags."""

import re
from typing import Final

from drywarp.emulator.amdgpu.core.state import REGISTERS
from drywarp.emulator.amdgpu.ops import LOADS, READS, WRITES, Decoded
from drywarp.emulator.engine.access import ATOMIC, PLAIN, READ
from drywarp.emulator.flags import Flow, without_registers
from drywarp.isa import effects
from drywarp.isa.registers import EXEC

_SCC: Final = 1 << REGISTERS
_EXEC: Final = 0b11 << EXEC.first
_READS_SCC: Final = re.compile(r"s_(cbranch_scc|cselect|cmov|addc|subb)")
_WRITES_SCC: Final = re.compile(
    r"s_(cmp|bitcmp|add|sub|min|max|abs|n?and|n?or|xn?or|not|lsh|ashr|bfe|bcnt|wqm)"
)
_KEEPS_PART: Final = re.compile(r"_sdwa|_dpp|_d16|writelane|_mix|cmov|op_sel|_(fp|bf)[468]_|_[fiub]16(\b|_e)")
_STOPS: Final = (effects.Flow.BRANCH, effects.Flow.END, effects.Flow.TRAP, effects.Flow.JUMP_REGISTER)


def flow_of(decoded: Decoded, following: int | None, target: int | None) -> Flow:
    name, site, kind = decoded.mnemonic, decoded.lowered.site, decoded.effects.flow
    reads = decoded.registers(READS) | _SCC * bool(_READS_SCC.match(name)) | _EXEC * ("cbranch_exec" in name)
    writes = decoded.registers(WRITES | LOADS) | _SCC * bool(_WRITES_SCC.match(name))
    if name.startswith("v_"):
        reads &= ~_EXEC
    successors = (None if kind in _STOPS else following, None if kind is effects.Flow.CALL else target)
    is_memory = "action" in site and not name.startswith("scratch_")
    loads = is_memory and decoded.registers(LOADS)
    stores = decoded.lowered.loads_to_lds or (is_memory and site["action"] != READ)
    is_coherent = is_memory and site.get("scope", PLAIN) != PLAIN
    return Flow(
        reads,
        writes,
        tuple(each for each in successors if each is not None),
        decides=kind is effects.Flow.CONDITIONAL or bool(writes & _EXEC),
        load=without_registers(decoded.text) if loads else None,
        is_atomic=site.get("action") == ATOMIC,
        is_coherent=is_coherent,
        is_volatile=bool(site.get("is_volatile")),
        compares="_cmp" in name and not is_memory,
        is_barrier=name == "s_barrier",
        is_shared=name.startswith("ds_"),
        has_effect=name == "s_barrier" or stores,
        swaps=bool(site.get("compares")),
        spills=name.startswith("scratch_store"),
        stored=_stored(decoded) if name.startswith(("global_store", "buffer_store")) else 0,
        computes=bool(writes) and "action" not in site,
        replaces=not _KEEPS_PART.search(decoded.text),
        changes_lanes=bool(writes & _EXEC),
        is_opaque=kind >= effects.Flow.CALL or name.startswith(("s_set_gpr_idx", "s_movrel")),
    )


def _stored(store: Decoded) -> int:
    data = others = 0
    for slot in store.slots:
        registers = (1 << slot.registers.end) - (1 << slot.registers.first)
        if slot.position == store.mnemonic.startswith("global"):  # there the address comes first
            data = registers
        else:
            others |= registers
    return data & ~others
