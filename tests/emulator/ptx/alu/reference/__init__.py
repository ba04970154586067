"""The instructions again, from the ISA's text. An opcode that is missing here fails its test."""

from tests.emulator.ptx.alu.reference.floating import OF_FLOATS
from tests.emulator.ptx.alu.reference.integer import OF_ANY_TYPE, OF_INTEGERS
from tests.emulator.ptx.alu.reference.mixed import OF_TWO_TYPES
from tests.emulator.ptx.alu.reference.text import paired, split
from tests.emulator.ptx.alu.reference.video import OF_VIDEO

_WHOLE = {**OF_ANY_TYPE, **OF_TWO_TYPES, **OF_VIDEO}


def results_of(t, codes):
    """One for each result register, and then any carry. `codes` likewise."""
    function = _WHOLE.get(t.opcode) or (OF_FLOATS if t.is_real else OF_INTEGERS)[t.opcode]
    if t.is_paired and t.opcode not in _WHOLE:
        halves = zip(*(split(code, 16, 2) for code in codes), strict=True)
        return (paired(*(function(t, *half) for half in halves), 16),)
    results = function(t, *codes)
    return results if type(results) is tuple else (results,)
