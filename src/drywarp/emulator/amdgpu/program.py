"""A kernel and the functions that it reaches, decoded for the core."""

import re
from bisect import bisect_right
from functools import cached_property
from itertools import pairwise
from typing import Final, NamedTuple

import numpy as np

from drywarp.binary.code_object import CodeObject, Function, Kernel
from drywarp.binary.items import GpuCode
from drywarp.binary.lines import LineTable, SourceLine
from drywarp.emulator.amdgpu.core.state import Op
from drywarp.emulator.amdgpu.counting import counting_stores
from drywarp.emulator.amdgpu.flows import flow_of
from drywarp.emulator.amdgpu.lowered import Lowered
from drywarp.emulator.amdgpu.ops import LOADS, READS, WRITES, Decoded, decode, op_records
from drywarp.emulator.amdgpu.registers import ROWS
from drywarp.emulator.engine.access import COUNTS, MAY_BE_SHARED
from drywarp.emulator.flags import flag_marks
from drywarp.isa.effects import Flow
from drywarp.isa.listing import Listed, listing
from drywarp.isa.memory import FLAT, VECTOR_MEMORY
from drywarp.isa.registers import FIRST_AGPR, FIRST_VGPR, register_name
from drywarp.results.findings import Site
from drywarp.results.outcome import digest_of

_PAST_END: Final = Decoded("(past the end of the code)", Lowered("branch", fields={"is_past_end": 1}))
_RELATIVE: Final = (Flow.BRANCH, Flow.CONDITIONAL, Flow.CALL)
_ADDED: Final = re.compile(r"s_add_u32 .*, (0x[\da-f]+|-?\d+)")
_PADDING: Final = ("s_nop 0", "v_cndmask_b32_e32 v0, s0, v0, vcc", ".long 0xbf9f0000")


class Allocation(NamedTuple):
    """What the kernel's descriptor gives each wave."""

    total: int  # vector registers; past them, the hardware does not do what an instruction says
    accumulator_offset: int  # where among them a0 is
    split_groups: bool  # then there is no LDS, and a flat instruction completes as a global one does (C8)

    def limit(self, decoded: Decoded) -> Decoded:
        for first, end in (slot.registers for slot in decoded.slots):
            needed = end - FIRST_VGPR if first < FIRST_AGPR else end - FIRST_AGPR + self.accumulator_offset
            if needed > self.total:
                refusal = (
                    f"{register_name(end - 1)} lies past the {self.total} vector registers that the kernel has;"
                    f" raise .amdhsa_next_free_vgpr to {needed} or more"
                )
                return Decoded(decoded.text, Lowered("refuse"), refusal=refusal)
        if self.split_groups and decoded.effects.orders == FLAT:
            return decoded._replace(effects=decoded.effects._replace(orders=VECTOR_MEMORY))
        return decoded


class Source:
    """What the kernels of one code object share."""

    def __init__(self, code_object: CodeObject, code: GpuCode) -> None:
        self.arch, self._image, self._texts = code.arch, code_object.image, code_object.texts()
        self._code, self.is_compiled = code, code_object.is_compiled
        self._has_lines = code_object.has_line_table()
        functions = (*code_object.kernels, *code_object.functions)
        self._functions = sorted((each for each in functions if each.size), key=lambda each: each.address)

    @cached_property
    def _lines(self) -> LineTable:
        return LineTable(self._image)

    def line_at(self, address: int) -> SourceLine | None:
        return self._code.own_line(self._lines.at(address)) if self._has_lines else None

    def function_at(self, address: int) -> Function | None:
        """Code with no symbol counts as a function from that address on."""
        later = bisect_right(self._functions, address, key=lambda each: each.address)
        if later and address < (found := self._functions[later - 1]).address + found.size:
            return found
        for text in self._texts:
            if text.address <= address < text.address + len(text.data) and address % 4 == 0:
                ends = [
                    text.address + len(text.data),
                    *(each.address for each in self._functions[later:][:1]),
                ]
                return Function("", address, min(ends) - address)
        return None

    def listing(self, function: Function) -> list[Listed]:
        text = next(text for text in reversed(self._texts) if text.address <= function.address)
        start = function.address - text.address
        return listing(self.arch.name, text.data[start : start + function.size], function.address)


class KernelCode:
    """`functions` are those that the kernel is already known to reach."""

    def __init__(
        self, source: Source, kernel: Kernel, allocation: Allocation, functions: tuple[Function, ...] = ()
    ) -> None:
        self._source, self._kernel, self._allocation = source, kernel, allocation
        self.is_compiled = source.is_compiled
        self._runnable: dict[int, np.ndarray] = {}
        listings: dict[Function, list[Listed]] = {}
        waiting = [kernel, *functions]
        while waiting:
            if (function := waiting.pop()) not in listings:
                listings[function] = source.listing(function)
                waiting += self._callees(listings[function])
        self.digest = digest_of(each.text or "" for each in listings[kernel])
        self._functions = tuple(sorted(listings, key=lambda function: function.address))

        keeps_half = "sramecc-" in source.arch.features
        self.places: list[int] = []
        self.instructions: list[Decoded] = []
        for function in self._functions:
            self.places += [*(each.address for each in listings[function]), function.address + function.size]
            self.instructions += [
                allocation.limit(decode(each, source.arch.name, keeps_half=keeps_half))
                for each in listings[function]
            ]
            self.instructions.append(_PAST_END)
        self.indices = {
            place: n for n, place in enumerate(self.places) if self.instructions[n] is not _PAST_END
        }
        self._link()

    def _callees(self, listed: list[Listed]) -> list[Function]:
        """Those that a compiler calls directly. The rest are found by running."""
        found = []
        for first, second in pairwise(listed):
            if (first.text or "").startswith("s_getpc") and (added := _ADDED.fullmatch(second.text or "")):
                address = (second.address + int(added[1], 0)) % (1 << 32)
                if (
                    (function := self._source.function_at(address))
                    and function.name
                    and function.address == address
                ):
                    found.append(function)
        return found

    def _link(self) -> None:
        self.ops = op_records(self.instructions)
        self.ops["place"] = self.places
        self.ops["index"] = self.ops["site"]["index"] = self.ops["lds_site"]["index"] = np.arange(
            len(self.ops)
        )
        flows, touched = [], 0
        self.has_loops = False
        for index, (place, each) in enumerate(zip(self.places, self.instructions, strict=True)):
            is_relative = each.effects.flow in _RELATIVE and "immediate" in each.lowered.fields
            target = self.indices.get(place + each.lowered.fields["immediate"]) if is_relative else None
            if target is not None:
                self.ops["target"][index] = self.ops.ctypes.data + target * Op.byte_size
                self.has_loops |= target <= index
            flows.append(flow_of(each, None if each is _PAST_END else index + 1, target))
            touched |= -1 << FIRST_VGPR if each.mnemonic.startswith("s_set_gpr_idx") else 0
            touched |= each.registers(READS | WRITES | LOADS)
        marks = flag_marks(flows, is_compiled=self.is_compiled)
        for index, each in enumerate(self.instructions):
            marks[index] |= MAY_BE_SHARED * each.text.startswith(("ds_", "flat_"))
        # An author of assembly knows that a wave's lanes are in step, and may count on it.
        for index in counting_stores(self.instructions, flows) if self.is_compiled else ():
            marks[index] |= COUNTS
        self.marks, self.flows = bytes(marks), flows
        half = (1 << ROWS // 2) - 1
        self.vgprs, self.agprs = (
            (touched >> first & half).bit_length() for first in (FIRST_VGPR, FIRST_AGPR)
        )

    def reaching(self, address: int) -> "KernelCode | None":
        """The same with the code at that address, or None if there is none, or it is here already."""
        function = self._source.function_at(address)
        is_new = function and not any(0 <= address - each.address < each.size for each in self._functions)
        return (
            KernelCode(self._source, self._kernel, self._allocation, (*self._functions, function))
            if function and is_new
            else None
        )

    def runnable(self, entry: int) -> np.ndarray:
        """Which instructions count towards the share that ran: not padding, nor a prologue that is skipped."""
        if entry not in self._runnable:
            self._runnable[entry] = self._find_runnable(entry)
        return self._runnable[entry]

    def _find_runnable(self, entry: int) -> np.ndarray:
        counted, is_after_stop = np.zeros(len(self.ops), np.bool_), False
        for index, (place, each) in enumerate(zip(self.places, self.instructions, strict=True)):
            is_padding = is_after_stop and each.text in _PADDING
            counted[index] = not (is_padding or each is _PAST_END or self._kernel.address <= place < entry)
            is_after_stop = is_padding or each.effects.flow in (Flow.END, Flow.BRANCH, Flow.JUMP_REGISTER)
        return counted

    def site(self, index: int) -> Site:
        place, kernel = self.places[index], self._kernel
        file, line = self._source.line_at(place) or (None, None)
        callee = None if 0 <= place - kernel.address <= kernel.size else self._source.function_at(place)
        return Site(
            offset=place - kernel.address,
            instruction=self.instructions[index].text,
            function=callee.name or None if callee else None,
            file=file,
            line=line,
        )
