"""Instructions that move values between lanes, or between a lane and a scalar register."""

from typing import Final

from drywarp.emulator.amdgpu.alu.dpp import moved_bits
from drywarp.emulator.amdgpu.alu.form import Form
from drywarp.emulator.amdgpu.alu.op import Op, Place
from drywarp.emulator.amdgpu.alu.wave import LANE_BYTES, Wave
from drywarp.emulator.amdgpu.registers import DONE, EMULATED_ARCHS, LANES
from drywarp.emulator.native.handlers import Handler
from drywarp.emulator.symbolic.function import Address
from drywarp.emulator.symbolic.types import U32
from drywarp.emulator.symbolic.values import Int, Ir, select
from drywarp.isa.instruction import UnknownInstructionError
from drywarp.isa.operands import Modifiers


def _read_first_lane(module: Ir, name: str, form: Form) -> None:
    wave = Wave(module, name)
    wave.write(form.results[0], _lane(wave, 1, wave.active().trailing_zeros()).load(U32))  # lane 0, if none
    wave.finish(DONE)


def _read_lane(module: Ir, name: str, form: Form) -> None:
    wave = Wave(module, name)
    wave.write(form.results[0], _lane(wave, 1, wave.read(form.sources[1])).load(U32))
    wave.finish(DONE)


def _write_lane(module: Ir, name: str, form: Form) -> None:
    wave = Wave(module, name)
    value, lane = map(wave.read, form.sources)
    _lane(wave, 0, lane).store(value)
    wave.finish(DONE)


def _lane(wave: Wave, slot: int, lane: Int) -> Address:
    return wave.row(slot) + (lane & LANES - 1) * LANE_BYTES


def _swap_rows(module: Ir, name: str, form: tuple[int, bool, bool]) -> None:
    """The odd groups of lanes in the first register change places with the even groups in the second."""
    group, reads_inactive, reads_zero = form
    wave = Wave(module, name)
    active, origins = wave.active(), [lane ^ group for lane in range(LANES)]
    readable = active.constant(-1) if reads_inactive else moved_bits(active, origins)
    odd = sum(1 << lane for lane in range(LANES) if lane & group)
    rows = wave.row(0), wave.row(1)
    crossed = [select(readable.lane_flags(LANES), row.load(U32, LANES).shuffled(origins), 0) for row in rows]
    for row, incoming, half in zip(rows, reversed(crossed), (odd, ~odd), strict=True):
        writing = (active if reads_zero else active & readable) & half
        row.merge(incoming, writing.lane_flags(LANES), wave.unseen_zero)
    wave.finish(DONE)


_SWAPPED_GROUPS: Final = {"v_permlane16_swap_b32": 16, "v_permlane32_swap_b32": 32}
_ROWS: Final = (  # here the function writes the whole handler
    (Op("v_readfirstlane_b32", _read_first_lane, U32, U32), (Place.UNIFORM, Place.VECTOR)),
    (Op("v_readlane_b32", _read_lane, U32, U32, U32), (Place.UNIFORM, Place.VECTOR)),
    (Op("v_writelane_b32", _write_lane, U32, U32, U32), (Place.VECTOR, Place.UNIFORM)),
    *(
        (Op(name, _swap_rows, U32, U32, arch="gfx950"), (Place.VECTOR, Place.VECTOR))
        for name in _SWAPPED_GROUPS
    ),
)
_BY_NAME: Final = {op.name: (op, places) for op, places in _ROWS}
OPS: Final = {(op.name, arch): op for op, _ in _ROWS for arch in EMULATED_ARCHS if op.arch in (None, arch)}


def handler(form: Form, modifiers: Modifiers) -> Handler:
    op, places = _BY_NAME[form.name]
    if (form.results[0].place, form.sources[0].place) != places:
        raise UnknownInstructionError("operands of these kinds are not modelled")
    if group := _SWAPPED_GROUPS.get(form.name):
        return Handler(op.function, (group, modifiers.flag("fi"), modifiers.flag("bound_ctrl")))
    return Handler(op.function, form)
