"""Every opcode, by name and architecture."""

from typing import Final

from drywarp.emulator.amdgpu.alu.form import Form
from drywarp.emulator.amdgpu.alu.op import Op
from drywarp.emulator.amdgpu.alu.ops import (
    comparisons,
    conversions,
    division,
    floating,
    integer,
    pixels,
    products,
    scalar,
    small_floats,
)

_FAMILIES: Final = (
    scalar,
    integer,
    pixels,
    comparisons,
    floating,
    division,
    products,
    conversions,
    small_floats,
)
_OPS: Final[dict[tuple[str, str | None], Op]] = {
    (op.name, op.arch): op for each in _FAMILIES for op in each.OPS
}


def find_op(name: str, arch: str) -> Op | None:
    return _OPS.get((name, arch)) or _OPS.get((name, None))


def op_of(form: Form) -> Op:
    return _OPS[form.name, form.arch]
