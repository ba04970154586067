"""Puts a code object's image into the device's memory."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Final, NamedTuple

import numpy as np

from drywarp.binary.image import Image, Piece
from drywarp.binary.region import CorruptError
from drywarp.emulator.memory import Buffer, Label, Memory

WIDEST_SCALAR_LOAD: Final = 64  # compilers widen a load up to this, past the end of what they asked for
_LARGEST_IMAGE: Final = 1 << 34


class _Run(NamedTuple):
    start: int
    end: int
    writeable: bool


class Placement:
    def __init__(self, image: Image, memory: Memory) -> None:
        runs = list(_runs(image.pieces))
        if runs[-1].end > _LARGEST_IMAGE:
            raise CorruptError(f"it asks for {runs[-1].end:,} bytes of device memory")
        try:
            self.data = np.zeros(runs[-1].end, np.uint8)
        except MemoryError:
            raise CorruptError(f"its {runs[-1].end:,} bytes do not fit into this machine's memory") from None
        for piece in image.pieces:
            self._write(piece.address, piece.data)

        self.buffers: list[Buffer] = []
        for run in runs:
            view = self.data[run.start : run.end]
            view.flags.writeable = run.writeable
            address = self.buffers[0].address + run.start if self.buffers else None
            self.buffers.append(memory.map(view, *_labels(image, run), address=address))
        self.base = self.buffers[0].address
        for fixup in image.fixups:
            self._write(fixup.address, fixup.formula.encode(fixup.value + self.base * fixup.moves))

    def _write(self, address: int, data: bytes) -> None:
        self.data[address : address + len(data)] = np.frombuffer(data, np.uint8)


def _runs(pieces: Sequence[Piece]) -> Iterator[_Run]:
    """Neighbours with the same permission, joined and padded. The first starts at address 0."""
    groups = [list(group) for _, group in groupby(pieces, key=lambda piece: piece.writeable)]
    for group, following in zip(groups, [*groups[1:], None], strict=True):
        end = max(piece.address + piece.size for piece in group)
        if following and following[0].address < end:
            raise CorruptError("its sections overlap")
        end += -end % WIDEST_SCALAR_LOAD
        yield _Run(
            start=0 if group is groups[0] else group[0].address,
            end=min(end, following[0].address) if following else end,
            writeable=group[0].writeable,
        )


def _labels(image: Image, run: _Run) -> list[Label]:
    """A symbol does not tell the size of its items, so places are counted in bytes."""
    labels = [
        Label(variable.name, variable.address - run.start, size=variable.size)
        for variable in image.variables.values()
        if run.start <= variable.address < run.end and not variable.name.startswith("__hip_cuid_")
    ]
    return labels or [Label("the module's data" if run.writeable else "the module's constants")]
