"""Works out the code addresses that scalar instructions compute from s_getpc_b64 and constants."""

from collections.abc import Callable
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from drywarp.isa.effects import Flow
from drywarp.isa.instruction import integer_operand, operand_registers, parse_instruction
from drywarp.isa.table import LOADED, SLOTS, WRITE
from drywarp.scan.listing import NO_TARGET, Listing

_LOOKAHEAD: Final = 24  # instructions; the longest such sequence in use has nine
_WORD: Final = 1 << 32


def _signed(value: int) -> int:
    return value - _WORD if value >> 31 else value


# Only low words are followed: code objects are smaller than 4 GB.
_ARITHMETIC: Final[dict[str, Callable[..., int]]] = {
    "s_mov_b32": lambda a: a,
    "s_add_u32": lambda a, b: a + b,
    "s_add_i32": lambda a, b: a + b,
    "s_sub_u32": lambda a, b: a - b,
    "s_sub_i32": lambda a, b: a - b,
    "s_abs_i32": lambda a: abs(_signed(a)),
}
_COMPARISONS: Final[dict[str, Callable[..., bool]]] = {
    "s_cmp_ge_i32": lambda a, b: _signed(a) >= _signed(b),
    "s_cmp_lt_i32": lambda a, b: _signed(a) < _signed(b),
}
_TAKEN_IF: Final = {"s_cbranch_scc0": False, "s_cbranch_scc1": True}


class Addresses(NamedTuple):
    written: dict[tuple[int, int], int]  # by instruction and register: the value that it puts there
    jumps: dict[int, int]  # by s_setpc_b64: one of the instructions that it leads to


def computed_addresses(listing: Listing) -> Addresses:
    """Also removes from the listing the side of a branch that such a sequence cannot take.

    Tensile's long branches test the sign of a constant distance, and then add or subtract it.
    """
    addresses = Addresses({}, {})
    flows = listing.rows["flow"]
    if flows.max() >= Flow.CALL_REGISTER:  # otherwise these are all addresses of data
        ways_in = np.bincount(listing.successors[listing.successors >= 0], minlength=len(flows))
        for index in np.flatnonzero(flows == Flow.GET_PC).tolist():
            _follow(listing, ways_in, index, addresses)
    return addresses


def _follow(listing: Listing, ways_in: NDArray[np.intp], index: int, addresses: Addresses) -> None:
    """Stops where another path joins, since that path brings other values."""
    register = int(listing.rows[index]["first"][0])
    known = {register: int(listing.address[index]) + 4}
    addresses.written[index, register] = known[register]
    condition = None
    for _ in range(_LOOKAHEAD):
        index = int(listing.successors[index].max())  # there is one successor, or none
        if index < 0 or ways_in[index] != 1 or (row := listing.rows[index])["flow"] == Flow.UNKNOWN:
            return
        mnemonic, operands, _ = parse_instruction(listing.text(index))
        values = [_value(operand, known) for operand in operands]
        if mnemonic in _TAKEN_IF and condition is not None:
            listing.successors[index, 0 if condition == _TAKEN_IF[mnemonic] else 1] = NO_TARGET
        elif row["flow"] != Flow.NEXT:
            if (
                row["flow"] == Flow.JUMP_REGISTER
                and values[0]
                and (target := listing.index_of(values[0])) is not None
            ):
                addresses.jumps[index] = target
            return
        condition = (
            _COMPARISONS[mnemonic](*values) if mnemonic in _COMPARISONS and None not in values else None
        )
        for slot in range(SLOTS):
            if listing.table.forms[row["form"]]["access"][slot] & (WRITE | LOADED):
                for written in range(row["first"][slot], row["end"][slot]):
                    known.pop(written, None)
        if mnemonic in _ARITHMETIC and None not in values[1:]:
            register = int(row["first"][0])
            addresses.written[index, register] = known[register] = _ARITHMETIC[mnemonic](*values[1:]) % _WORD


def _value(operand: str, known: dict[int, int]) -> int | None:
    if registers := operand_registers(operand):
        return known.get(registers.first)
    number = integer_operand(operand)
    return None if number is None else number % _WORD
