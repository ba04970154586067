"""Splits gfx9 machine code into instructions, and numbers the distinct encodings."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from drywarp.system.native import compiled, inlined, int64

_LITERAL, _DPP, _SDWA = 0xFF, 0xFA, 0xF9  # source operands that announce a second word
_WORDS: Final = 4  # of the longest instruction


class Encodings:
    """A hash set that gives each new encoding the next number."""

    def __init__(self) -> None:
        self.count = 0
        self._keys = np.zeros((1 << 12, _WORDS + 1), np.uint32)  # the words, then how many they are
        self._slots = np.full(2 * len(self._keys), -1, np.int32)

    def split(self, code: bytes) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """The number of each instruction's encoding, and its offset."""
        words = np.frombuffer(code + bytes(-len(code) % 4), np.uint32)
        numbers, offsets = np.empty(len(words), np.int32), np.empty(len(words), np.int64)
        word = done = 0
        while True:
            word, done, self.count = _split(
                words, word, done, numbers, offsets, self._keys, self.count, self._slots
            )
            if word >= len(words):
                return numbers[:done], offsets[:done]
            self._keys = np.concatenate([self._keys, np.zeros_like(self._keys)])
            self._slots = _indexed(self._keys, self.count)

    def words(self, start: int) -> NDArray[np.uint32]:
        """Of the encodings from `start` on, padded with zeros."""
        return self._keys[start : self.count, :_WORDS]

    def sizes(self, start: int) -> NDArray[np.uint8]:
        return (4 * self._keys[start : self.count, _WORDS]).astype(np.uint8)


@inlined
def _length(word: int, third_word: int) -> int:
    """In words ("Microcode Formats" in the ISA guides). LLVM must agree, or the encoding counts as undecoded."""
    if word >> 31 == 0:  # VOP1, VOP2 and VOPC
        has_constant = word >> 25 in (0x17, 0x18, 0x24, 0x25)  # v_fmamk and its kin
        return 2 if has_constant or word & 0x1FF in (_LITERAL, _DPP, _SDWA) else 1
    if word >> 30 == 0b11:
        return 4 if word >> 16 == 0xD3AC and third_word >> 16 in (0xD3AD, 0xD3AE) else 2  # v_mfma_scale
    if word >> 23 == 0x17F:  # SOPP
        return 1
    if word >> 23 == 0x17D:  # SOP1
        return 2 if word & 0xFF == _LITERAL else 1
    if word >> 28 == 0xB and word >> 23 != 0x17E:  # SOPK
        return 2 if word >> 23 == 0x174 else 1  # s_setreg_imm32_b32
    return 2 if word & 0xFF == _LITERAL or word >> 8 & 0xFF == _LITERAL else 1  # SOP2 and SOPC


@inlined
def _slot_of(keys: NDArray[np.uint32], number: int, slots: NDArray[np.int32]) -> int:
    """The slot that holds a key equal to key `number`, or the free one where it belongs."""
    mixed = 0
    for n in range(_WORDS):
        mixed = (mixed ^ keys[number, n]) * 0x2545F4914F6CDD1D
        mixed ^= mixed >> 29
    slot = mixed & len(slots) - 1
    while slots[slot] >= 0:
        equal = True
        for n in range(_WORDS + 1):
            equal &= keys[slots[slot], n] == keys[number, n]
        if equal:
            break
        slot = slot + 1 & len(slots) - 1
    return slot


@compiled
def _indexed(keys: NDArray[np.uint32], count: int) -> NDArray[np.int32]:
    slots = np.full(2 * len(keys), -1, np.int32)
    for number in range(count):
        slots[_slot_of(keys, number, slots)] = number
    return slots


@compiled
def _split(
    words: NDArray[np.uint32],
    word: int,
    done: int,
    numbers: NDArray[np.int32],
    offsets: NDArray[np.int64],
    keys: NDArray[np.uint32],
    count: int,
    slots: NDArray[np.int32],
) -> tuple[int, int, int]:
    """Goes on until the code ends or the keys are full. Returns the new `word`, `done` and `count`."""
    while word < len(words) and count < len(keys):
        length = _length(int64(words[word]), int64(words[word + 2]) if word + 2 < len(words) else 0)
        length = min(length, len(words) - word)
        for n in range(_WORDS):
            keys[count, n] = words[word + n] if n < length else 0
        keys[count, _WORDS] = length
        slot = _slot_of(keys, count, slots)
        if slots[slot] < 0:
            slots[slot] = count
            count += 1
        numbers[done], offsets[done] = slots[slot], 4 * word
        word += length
        done += 1
    return word, done, count
