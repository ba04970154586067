"""Finds the loads that read a flag, from the code alone: if the writer runs first, no poll is seen to repeat."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Final, NamedTuple

from drywarp.emulator.engine.access import ACQUIRES, FLAG, GUESSES, TESTS

_REACH: Final = 256  # instructions through which a value is followed
_PEELED: Final = 48  # the most instructions between a loop's peeled first load and the loop's own
_REGISTER: Final = re.compile(r"\b[asv](\d+|\[\d+:\d+\])|%\w+")  # of AMD or of PTX


class Flow(NamedTuple):
    """An instruction's place in the flow of values and of control. Registers are bits."""

    reads: int
    writes: int
    successors: tuple[int, ...]
    decides: bool = False  # what it reads chooses where the wave goes, or which lanes do
    load: str | None = None  # if it gives a value from shared or global memory: its text, less registers
    is_atomic: bool = False
    is_coherent: bool = False
    is_volatile: bool = False
    is_shared: bool = False
    compares: bool = False
    is_barrier: bool = False
    has_effect: bool = False  # a store, an atomic or a barrier
    swaps: bool = False  # a compare-and-swap
    spills: bool = False  # it stores to private memory, where a value is lost from sight
    stored: int = 0  # the registers that a store to global memory takes only as its data
    computes: bool = False  # all that it does is to write registers
    crosses_lanes: bool = True  # another lane of the wave may get the result
    replaces: bool = False  # nothing is left of what those held
    changes_lanes: bool = False
    is_opaque: bool = False  # it may read any register, as a call does


def without_registers(text: str) -> str:
    return _REGISTER.sub("", text)


def flag_marks(code: Sequence[Flow], *, is_compiled: bool = True) -> bytearray:
    """`Launch.marks` for each instruction."""
    loops = sorted(
        (
            range(target, index + 1)
            for index, flow in enumerate(code)
            for target in flow.successors
            if target <= index
        ),
        key=len,
    )
    is_quiet = {
        loop: not any(code[index].has_effect and not code[index].load for index in loop) for loop in loops
    }
    marks, polls = bytearray(len(code)), set()
    for index in reversed(range(len(code))):
        flow = code[index]
        if not flow.load:
            continue
        is_strong = flow.is_coherent or flow.is_atomic
        around = (loop for loop in loops if index in loop and (is_strong or is_quiet[loop]))
        loop = next((loop for loop in around if _repeats(code, index, loop)), None)
        if loop and _polls(code, index, loop):
            marks[index] = FLAG | ACQUIRES
            polls.add(index)
        elif flow.is_atomic:
            # A counter in shared memory usually just hands out slots, and must not hide a missing barrier.
            is_once = not loop or any(code[each].is_barrier for each in loop)
            marks[index] = ACQUIRES * (not flow.is_shared or (is_once and _decides(code, index)))
        elif _precedes_poll(code, polls, index) and _decides(code, index):
            marks[index] = FLAG | ACQUIRES
        elif flow.is_coherent and _decides(code, index):
            marks[index] = TESTS | ACQUIRES
        elif flow.is_coherent and is_compiled and not flow.is_volatile:  # an atomic load
            marks[index] = ACQUIRES
    for index in _guesses(code):
        marks[index] |= GUESSES
    return marks


def _guesses(code: Sequence[Flow]) -> Iterator[int]:
    """The loads whose value may reach a compare-and-swap."""
    if any(flow.swaps for flow in code):
        loads = (index for index, flow in enumerate(code) if flow.load and not flow.is_atomic)
        for load in loads:
            if any(code[each].swaps or code[each].spills for each in _uses(code, load)):
                yield load


def _repeats(code: Sequence[Flow], index: int, loop: range) -> bool:
    """A branch may go backwards only because of where its block was placed."""
    seen: set[int] = set()
    waiting = list(code[index].successors)
    while waiting and index not in seen:
        if (each := waiting.pop()) in loop and each not in seen:
            seen.add(each)
            waiting += code[each].successors
    return index in seen


def _polls(code: Sequence[Flow], load: int, loop: range) -> bool:
    """It reads the same place on each trip, and what it reads decides whether there is another."""
    varying = 0
    for index in loop:
        varying |= code[index].writes
    steady_loads = set()
    for index in loop:
        flow = code[index]
        if flow.load and not flow.reads & varying:
            steady_loads.add(index)
        varying = varying | flow.writes if flow.load or flow.reads & varying else varying & ~flow.writes
    is_strong = code[load].is_coherent or code[load].is_atomic
    does_work = any(code[index].load and index not in steady_loads for index in loop)
    if load not in steady_loads or (does_work and not is_strong):
        return False
    if code[load].is_volatile and any(code[index].is_barrier for index in loop):
        return False  # as in `do { ... } while (changed)`, where the barriers are what orders it
    if _meets_counter(code, load, loop):
        return False
    leaves = (each for each in _decisions(code, load) if each in loop and len(code[each].successors) > 1)
    return any(not all(target in loop for target in code[each].successors) for each in leaves)


def _meets_counter(code: Sequence[Flow], load: int, loop: range) -> bool:
    """It is compared with something that the loop carries from trip to trip, as a loop's bound is."""
    carried = loaded = 0
    for index in loop:
        carried |= code[index].writes
    for index in (*loop, *loop):
        flow = code[index]
        if flow.compares and flow.reads & loaded and flow.reads & carried & ~loaded:
            return True
        carried = carried | flow.writes if flow.reads & carried else carried & ~flow.writes
        loaded = loaded | flow.writes if index == load or flow.reads & loaded else loaded & ~flow.writes
    return False


def _precedes_poll(code: Sequence[Flow], polls: Collection[int], load: int) -> bool:
    """A compiler peels the first trip off a loop."""
    following = next(
        (each for each in range(load + 1, min(load + _PEELED, len(code))) if code[each].load), load
    )
    return following in polls and code[following].load == code[load].load


def _uses(code: Sequence[Flow], load: int) -> Iterator[int]:
    """The instructions that read the loaded value, or what is made of it."""
    waiting = [(index, code[load].writes) for index in code[load].successors]
    seen: dict[int, int] = {}
    while waiting and len(seen) < _REACH:
        index, carriers = waiting.pop(0)
        if not carriers & ~seen.get(index, 0):
            continue
        seen[index] = seen.get(index, 0) | carriers
        flow = code[index]
        if flow.reads & carriers:
            yield index
        carriers = (
            carriers | flow.writes if flow.reads & carriers and not flow.load else carriers & ~flow.writes
        )
        waiting += [(following, carriers) for following in flow.successors]


def _decisions(code: Sequence[Flow], load: int) -> Iterator[int]:
    return (each for each in _uses(code, load) if code[each].decides)


def _decides(code: Sequence[Flow], load: int) -> bool:
    return next(_decisions(code, load), None) is not None
