"""Finds the racing loads whose values are thrown away (rule W13).

Where a tensor is smaller than the workgroup, Triton has every thread load, and masks off all stores but one.
"""

from collections.abc import Mapping
from typing import Final

import numpy as np

from drywarp.emulator.driver.attempt import Result
from drywarp.emulator.driver.faults import races
from drywarp.emulator.driver.task import Task
from drywarp.emulator.engine.access import ACQUIRES, READ
from drywarp.emulator.fates import fate_of

_ALL_LANES: Final = -1


def unused_loads(
    task: Task, marks: bytes, result: Result, known: Mapping[int, tuple[int, ...]]
) -> dict[int, tuple[int, ...]]:
    """For each such load, the lanes of each wave that ran none of its stores. Those `known` can only shrink."""
    readers: dict[int, set[tuple[int, int]]] = {}
    for seen in races(result.events):
        for party in (seen.first, seen.second):
            if party.action == READ and not seen.is_shared and not marks[party.instruction] & ACQUIRES:
                readers.setdefault(party.instruction, set()).add((party.wave, party.lane or 0))
    found = {}
    for load in {*known, *readers}:
        if fate := fate_of(task.flows, load):
            storing = np.bitwise_or.reduce(
                np.concatenate([each[fate.stores] for each in result.storing_lanes])
            )
            idle = np.where(storing, 0, _ALL_LANES) if fate.crosses_lanes else ~storing
            if load in known:
                found[load] = tuple((idle & known[load]).tolist())
            elif any(idle[wave] >> lane & 1 for wave, lane in readers[load]):
                found[load] = tuple(idle.tolist())
    return found
