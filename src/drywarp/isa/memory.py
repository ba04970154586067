"""The effects of memory instructions (rules C1 to C4, R1)."""

import re
from typing import Final

from drywarp.isa.effects import NO_IMPLICIT, Effects, Order, Role
from drywarp.isa.form import Form
from drywarp.isa.registers import M0, File

VECTOR_MEMORY: Final = (Order.IN_ORDER, Order.UNCOUNTED)
FLAT: Final = (Order.ANY_TIME, Order.ANY_TIME)
_LDS: Final = (Order.UNCOUNTED, Order.IN_ORDER)
_SCALAR_MEMORY: Final = (Order.UNCOUNTED, Order.ANY_TIME)
_LDS_WITH_RESULT: Final = re.compile(r"ds_(read|b?permute|swizzle|append|consume|\w+_rtn_)")
_OVER_64_BITS: Final = re.compile(r"(store_(dwordx[34]|format_xyzw?)|cmpswap_x2)$")


def vector_memory(form: Form) -> Effects:
    mnemonic = form.mnemonic
    is_buffer = "buffer_" in mnemonic
    roles = [
        Role.READ | (Role.MEMORY_READ if file is File.VECTOR else Role.VMEM_SCALAR_READ)
        for file in form.files
    ]
    orders = FLAT if mnemonic.startswith("flat_") else VECTOR_MEMORY
    if "_lds_" in mnemonic or "lds" in form.modifiers:  # its first operand is an address
        return Effects(tuple(roles), (M0, Role.READ | Role.M0_USE | Role.VMEM_SCALAR_READ), orders=orders)

    returns_old_value = "_atomic_" in mnemonic and ("sc0" in form.modifiers or "glc" in form.modifiers)
    if _OVER_64_BITS.search(mnemonic):
        data = 0 if is_buffer else 2 if returns_old_value else 1
        with_offset = is_buffer and form.files[-1] is File.SCALAR
        roles[data] |= Role.WIDE_STORE_DATA_WITH_OFFSET if with_offset else Role.WIDE_STORE_DATA
    if returns_old_value and is_buffer:
        roles[0] |= Role.LOADED  # over its own data
    elif returns_old_value or "_load_" in mnemonic:
        roles[0] = Role.LOADED
    return Effects(tuple(roles), orders=orders)


def cache_control(form: Form) -> Effects:
    # Not counting an invalidation can only ask for a stronger wait, and is what LLVM does.
    return Effects(orders=VECTOR_MEMORY) if form.mnemonic == "buffer_wbl2" else Effects()


def lds(form: Form) -> Effects:
    roles = [Role.READ | Role.MEMORY_READ] * len(form.files)
    if _LDS_WITH_RESULT.match(form.mnemonic):
        roles[0] = Role.LOADED
    is_global = "gds" in form.modifiers  # as in a grid-wide barrier; it does not queue with LDS
    uses_m0 = is_global or "addtid" in form.mnemonic or form.mnemonic in ("ds_append", "ds_consume")
    implicit = (M0, Role.READ | Role.M0_USE) if uses_m0 else NO_IMPLICIT
    return Effects(tuple(roles), implicit, orders=_SCALAR_MEMORY if is_global else _LDS)


def scalar_memory(form: Form) -> Effects:
    roles = [Role.READ] * len(form.files)
    if "_atomic_" in form.mnemonic and "glc" in form.modifiers:
        roles[0] |= Role.LOADED
    elif "_load_" in form.mnemonic or form.mnemonic.endswith("time"):
        roles[0] = Role.LOADED
    return Effects(tuple(roles), orders=_SCALAR_MEMORY)
