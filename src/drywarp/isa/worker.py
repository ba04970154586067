"""A process that disassembles and parses batches of encodings. It imports nothing heavy."""

import contextlib
import functools
import os
import pickle
import resource
import signal
import sys
from array import array
from typing import Final, NamedTuple

from drywarp.isa.disassembler import Disassembler
from drywarp.isa.form import Form, split_form
from drywarp.isa.instruction import UnknownInstructionError, parse_instruction
from drywarp.isa.registers import NO_REGISTERS
from drywarp.system.errors import MissingToolError

OPERANDS: Final = 6  # the most that an instruction has


class Request(NamedTuple):
    arch: str
    encodings: bytes
    sizes: bytes


class Reply(NamedTuple):
    texts: list[str | None]
    forms: list[Form | str]  # the distinct ones, or else why an instruction has none
    form_numbers: bytes  # int32: each encoding's place in `forms`
    registers: bytes  # int16: the first and the end register of each operand of each encoding


class Refusal(NamedTuple):
    message: str
    hint: str


def answer(disassembler: Disassembler, request: Request) -> Reply:
    texts = disassembler.texts(*request)
    forms: dict[Form | str, int] = {}
    form_numbers, numbers = array("i"), array("h")
    form: Form | str
    for text in texts:
        try:
            if text is None:
                raise UnknownInstructionError("it does not decode")
            form, operands = split_form(parse_instruction(text))
        except UnknownInstructionError as error:
            form, operands = str(error), []
        form_numbers.append(forms.setdefault(form, len(forms)))
        for registers in operands:
            numbers.extend(registers or NO_REGISTERS)
        numbers.extend(NO_REGISTERS * (OPERANDS - len(operands)))
    return Reply(texts, list(forms), form_numbers.tobytes(), numbers.tobytes())


def serve() -> None:
    """Answers pickled requests until its input closes, as it does however the parent ends."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # crashes are expected
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # LLVM must not write into the replies
    load = functools.cache(Disassembler)
    with contextlib.suppress(EOFError):
        while True:
            request = pickle.load(sys.stdin.buffer)
            try:
                pickle.dump(answer(load(), request), replies)
            except MissingToolError as error:
                pickle.dump(Refusal(str(error), error.hint), replies)
            replies.flush()
