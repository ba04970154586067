"""Finds the stores of `count[i]++`. Lanes that meet in one store the same value, and yet lose updates (rule W11)."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

from drywarp.emulator.amdgpu.ops import LOADS, READS, WRITES, Decoded
from drywarp.emulator.flags import Flow
from drywarp.isa import effects
from drywarp.isa.registers import EXEC, FIRST_VGPR

_STEPS: Final = re.compile(r"[sv]_(pk_)?(add|sub|subrev|lshl_add)_")
_MOVES: Final = re.compile(r"[sv]_movk?_[bi](32|64)(_e32|_e64)?$")

_Place = tuple[frozenset["_Value"], int]  # the terms of an address, and its offset


@dataclass(frozen=True, eq=False, slots=True)
class _Value:
    """What a register holds. Two hold the same object only if one was copied from the other."""

    loaded_from: _Place | None = None
    counts: _Place | None = None  # it is what was loaded from there, plus a constant
    is_constant: bool = False


_ZERO: Final = _Value(is_constant=True)


def counting_stores(code: Sequence[Decoded], flows: Sequence[Flow]) -> Iterator[int]:
    """Those that store the sum of a constant and what they loaded from the very same address."""
    joins = {each for index, flow in enumerate(flows) for each in flow.successors if each != index + 1}
    values: defaultdict[int, _Value] = defaultdict(_Value)
    for index, (decoded, flow) in enumerate(zip(code, flows, strict=True)):
        if index in joins or flow.is_barrier or _leaves_the_path(decoded, flow):
            values.clear()
        results: Sequence[_Value] = ()
        if flow.is_atomic or decoded.lowered.loads_to_lds:
            pass
        elif flow.load:
            results = [_Value(loaded_from=place) for place in _places(decoded, values)]
        elif flow.has_effect and not flow.is_barrier:
            stored = (values[each].counts for each in _data(decoded))
            if any(counts == place for counts, place in zip(stored, _places(decoded, values), strict=False)):
                yield index
        elif _MOVES.match(decoded.mnemonic):
            constant = _ZERO if decoded.text.endswith(", 0") else _Value(is_constant=True)
            results = [values[each] for each in _registers(decoded, READS)] or [constant] * 2
        elif _STEPS.match(decoded.mnemonic):
            results = _sum(decoded, values)
        for position, register in enumerate(_registers(decoded, WRITES | LOADS)):
            values[register] = results[position] if position < len(results) else _Value()


def _leaves_the_path(decoded: Decoded, flow: Flow) -> bool:
    """A call may change any register, and lanes that come back bring other values."""
    may_wake_lanes = flow.writes >> EXEC.first & 3 and not decoded.mnemonic.startswith("s_and_saveexec")
    return bool(may_wake_lanes) or decoded.effects.flow not in (effects.Flow.NEXT, effects.Flow.CONDITIONAL)


def _registers(decoded: Decoded, roles: int) -> list[int]:
    """In the order of the operands."""
    named = (slot.registers for slot in decoded.slots if slot.roles & roles)
    return [register for each in named for register in range(each.first, each.end)]


def _data(store: Decoded) -> list[int]:
    fields = store.lowered.fields
    rows = (fields[name] for name in ("data_row", "second_data_row") if name in fields)
    return [FIRST_VGPR + row + word for row in rows for word in range(-(-fields["size"] // 4))]


def _places(access: Decoded, values: defaultdict[int, _Value]) -> list[_Place]:
    """One for each register that is loaded or stored."""
    fields = access.lowered.fields
    data = () if access.registers(LOADS) else _data(access)
    terms = frozenset(values[each] for each in _registers(access, READS) if each not in data) - {_ZERO}
    first, second = fields["immediate"], fields.get("second_immediate", 0)
    offsets = (first, second) if access.lowered.handler == "lds_two_places" else (first + second,)
    return [(terms, offset + byte) for offset in offsets for byte in range(0, fields["size"], 4)]


def _sum(step: Decoded, values: defaultdict[int, _Value]) -> list[_Value]:
    """Of a loaded number and constants. Nothing is known of any other."""
    operands = (
        [values[each] for each in range(*slot.registers)] for slot in step.slots if slot.roles & READS
    )
    variables = [words for words in operands if not all(word.is_constant for word in words)]
    return [_Value(counts=word.loaded_from) for word in variables[0]] if len(variables) == 1 else []
