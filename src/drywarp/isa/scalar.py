"""The effects of scalar ALU and control instructions."""

from typing import Final

from drywarp.isa.effects import Effects, Flow, Order, Role
from drywarp.isa.registers import EXEC, M0, NO_REGISTERS, VCC

_READ: Final = Role.READ
_WRITE: Final = Role.WRITE | Role.SALU_WRITE
_UPDATE: Final = _READ | _WRITE
_USES_M0: Final = (M0, Role.READ | Role.M0_USE)
_INDEXED: Final = "registers are indexed at run time, and only the first register of each array was checked"
_SKIPPED: Final = "s_setvskip may skip vector instructions, and they were taken to run"

# By a pattern for the whole mnemonic. The first match wins.
SCALAR: Final[dict[str, Effects]] = {
    r"s_branch": Effects(flow=Flow.BRANCH),
    r"s_cbranch_vccn?z": Effects(implicit=(VCC, _READ), flow=Flow.CONDITIONAL),
    r"s_cbranch_(scc[01]|execn?z|cdbg\w+)": Effects(flow=Flow.CONDITIONAL),
    r"s_endpgm\w*": Effects(flow=Flow.END),
    r"s_trap": Effects(flow=Flow.TRAP),
    r"s_getpc_b64": Effects((_WRITE,), flow=Flow.GET_PC),
    r"s_call_b64": Effects((_WRITE,), flow=Flow.CALL),
    r"s_swappc_b64": Effects((_WRITE, _READ), flow=Flow.CALL_REGISTER),
    # The scan widens the implicit operand where a return hands every register to an unknown caller.
    r"s_setpc_b64": Effects((_READ,), (NO_REGISTERS, _READ), Flow.JUMP_REGISTER),
    r"s_(nop|waitcnt|barrier|wakeup|sleep|setprio|sethalt|setkill|icache_inv|(inc|dec)perflevel)": Effects(),
    r"s_sendmsg(halt)?": Effects(implicit=_USES_M0, orders=(Order.UNCOUNTED, Order.ANY_TIME)),
    r"s_ttracedata": Effects(implicit=_USES_M0),
    r"s_getreg_b32": Effects((_WRITE, Role.HWREG_READ)),
    r"s_setreg(_imm32)?_b32": Effects((Role.HWREG_WRITE, _READ)),
    r"s_setvskip": Effects((_READ, _READ), assumption=_SKIPPED),
    r"s_set_gpr_idx_(on|idx|mode)": Effects((_READ,), (M0, _UPDATE), assumption=_INDEXED),
    r"s_set_gpr_idx_off": Effects(),
    r"s_movrel[sd]_b(32|64)": Effects((_WRITE, _READ), _USES_M0, assumption=_INDEXED),
    r"s_(cmpk?_[a-z]{2}|bitcmp[01])_[iub](32|64)": Effects((_READ, _READ)),
    r"s_\w+_(save|wr)exec_b64": Effects((_WRITE, _READ), (EXEC, _UPDATE)),
    r"s_(addk|mulk|cmovk?|bitset[01])_[ib](32|64)": Effects((_UPDATE, _READ)),
    (
        r"s_(movk?|not|wqm|brev|bcnt[01]|ff[01]|flbit|sext|quadmask|abs|absdiff|bitreplicate|addc?|subb?|mul|"
        r"min|max|cselect|n?and|n?or|xn?or|andn2|orn2|lsh[lr]|ashr|bf[em]|lshl[1-4]_add|pack)_\w+"
    ): Effects((_WRITE, _READ, _READ)),
}
