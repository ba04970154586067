"""Every distinct encoding of one architecture, decoded once, as arrays for compiled code."""

import zlib
from typing import Any, Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

from drywarp.isa.effects import COUNTER_LIMITS, LGKMCNT, VMCNT, Effects, Flow, Role
from drywarp.isa.encodings import Encodings
from drywarp.isa.families import effects_of
from drywarp.isa.form import Form
from drywarp.isa.instruction import UnknownInstructionError
from drywarp.isa.pool import Pool
from drywarp.isa.spacing import MOST_PASSES, RULES
from drywarp.isa.worker import OPERANDS, Reply

SLOTS: Final = OPERANDS + 1  # the operands, then the implicit one
IMPLICIT: Final = SLOTS - 1
READ, WRITE, LOADED = int(Role.READ), int(Role.WRITE), int(Role.LOADED)

Records: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # compiled code reads its fields as attributes

# One for each encoding.
ROW: Final = np.dtype(
    [
        ("form", np.int32),
        ("flow", np.uint8),
        ("states", np.uint8),  # the wait states that it fills
        ("wait", np.uint8, 2),  # by counter: how many instructions it lets stay in flight
        ("padding", np.bool_),  # s_nop 0 or a word of zeros, as lie between functions
        ("immediate", np.int16),
        ("first", np.int16, SLOTS),  # each slot's registers
        ("end", np.int16, SLOTS),
    ],
    align=True,
)
FORM: Final = np.dtype(
    [
        ("opens", np.int64, SLOTS),  # a bit for each spacing rule in which the slot comes first
        ("closes", np.int64, SLOTS),  # and for each in which it comes second
        ("opens_any", np.int64),
        ("closes_any", np.int64),
        ("opcode", np.uint32),
        ("access", np.uint8, SLOTS),  # READ, WRITE and LOADED
        ("order", np.uint8, 2),  # by counter
        ("passes", np.uint8),
        ("reach", np.uint8),  # the most wait states that any later instruction needs after it
        ("assumes", np.bool_),
        ("flow", np.uint8),
        ("implicit", np.int16, 2),
    ],
    align=True,
)

_S_NOP, _S_WAITCNT = 0xBF80, 0xBF8C  # the upper halves of their words


class Table:
    """Arrays only grow, and are replaced when they do, so other threads can go on reading decoded rows."""

    def __init__(self, arch: str) -> None:
        self.arch = arch
        self.encodings = Encodings()
        self.texts: list[str] = []  # by encoding
        self.rows: Records = np.zeros(0, ROW)
        self.forms: Records = np.zeros(0, FORM)
        self.remarks: list[str | None] = []  # by form: why it is unknown, or what is assumed of it
        # The wait states of each rule, by the passes of its first instruction.
        self.needed = np.array(
            [[rule.needed(arch, n) for n in range(MOST_PASSES + 1)] for rule in RULES], np.int64
        )
        self._form_numbers: dict[Form | str, int] = {}

    def decode_new(self, pool: Pool) -> None:
        """Decodes the encodings that `encodings.split` has met since the last call."""
        words, sizes = self.encodings.words(len(self.texts)), self.encodings.sizes(len(self.texts))
        if not len(sizes):
            return
        replies = pool.decode(self.arch, words.tobytes(), sizes.tobytes())
        rows = np.concatenate([self._rows(reply) for reply in replies], dtype=ROW)
        _add_immediates(rows, words[:, 0])
        self.rows = np.concatenate([self.rows, rows], dtype=ROW)
        texts = (text for reply in replies for text in reply.texts)
        self.texts += [text or _as_data(words[n, : sizes[n] // 4]) for n, text in enumerate(texts)]

    def _rows(self, reply: Reply) -> Records:
        new = [form for form in reply.forms if form not in self._form_numbers]
        self._form_numbers |= {form: n for n, form in enumerate(new, len(self.forms))}
        self.forms = np.concatenate([self.forms, np.array(list(map(self._record, new)), FORM)], dtype=FORM)
        numbers = np.array([self._form_numbers[form] for form in reply.forms])

        rows = np.zeros(len(reply.texts), ROW)
        rows["form"] = numbers[np.frombuffer(reply.form_numbers, np.int32)]
        rows["flow"] = self.forms["flow"][rows["form"]]
        operands = np.frombuffer(reply.registers, np.int16).reshape(-1, OPERANDS, 2)
        for side, field in enumerate(("first", "end")):
            rows[field][:, :OPERANDS] = operands[:, :, side]
            rows[field][:, IMPLICIT] = self.forms["implicit"][rows["form"], side]
        return rows

    def _record(self, form: Form | str) -> tuple[object, ...]:
        try:
            if isinstance(form, str):
                raise UnknownInstructionError(form)
            effects, name = effects_of(form, self.arch), form.mnemonic
            remark = effects.assumption
        except UnknownInstructionError as error:
            effects, name, remark = Effects(flow=Flow.UNKNOWN), "", str(error)
        self.remarks.append(remark)

        registers, implicit_role = effects.implicit
        roles = [*map(int, effects.operands), *[0] * (OPERANDS - len(effects.operands)), int(implicit_role)]
        needed = self.needed[:, effects.passes].tolist()
        opens = [_bits(role, _FIRST_ROLES, needed) for role in roles]
        closes = [_bits(role, _THEN_ROLES, self.needed.max(axis=1).tolist()) for role in roles]
        opens_any, closes_any = np.bitwise_or.reduce([opens, closes], axis=1).tolist()
        reach = max((states for bit, states in enumerate(needed) if opens_any >> bit & 1), default=0)
        opcode = zlib.crc32(name.removesuffix("_e32").removesuffix("_e64").removesuffix("_dpp").encode())
        access = [role & (READ | WRITE | LOADED) for role in roles]
        facts = (
            effects.orders,
            effects.passes,
            reach,
            effects.assumption is not None,
            effects.flow,
            registers,
        )
        return opens, closes, opens_any, closes_any, opcode, access, *facts


_FIRST_ROLES: Final = [int(rule.first) for rule in RULES]
_THEN_ROLES: Final = [int(rule.then) for rule in RULES]


def _bits(role: int, rule_roles: list[int], needed: list[int]) -> int:
    """A bit for each rule that names the role and asks for a gap."""
    return sum(1 << n for n, roles in enumerate(rule_roles) if role & roles and needed[n] > 0) if role else 0


def _add_immediates(rows: Records, words: NDArray[np.uint32]) -> None:
    rows["immediate"] = words.astype(np.uint16).view(np.int16)
    rows["padding"] = (words == _S_NOP << 16) | (words == 0)
    rows["states"] = np.where(words >> 16 == _S_NOP, (words & 0xF) + 1, 1)  # the hardware reads four bits
    counts = {VMCNT: words & 0xF | words >> 10 & 0x30, LGKMCNT: words >> 8 & 0xF}
    for counter, count in counts.items():
        rows["wait"][:, counter] = np.where(words >> 16 == _S_WAITCNT, count, COUNTER_LIMITS[counter])


def _as_data(words: NDArray[np.uint32]) -> str:
    return ".long " + ", ".join(f"{word:#010x}" for word in words)
