"""Splits gfx9 machine code into instructions, and numbers the distinct encodings."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from drywarp.isa.length import instruction_length
from drywarp.system.native import compiled, inlined, int64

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


_length: Final = inlined(instruction_length)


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
