"""What a host sees of loaded GPU code, whichever vendor it is for."""

import math
from collections.abc import Collection
from typing import Final, NamedTuple, Protocol, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from drywarp.emulator.options import Options
from drywarp.results.outcome import Outcome
from drywarp.system.errors import DrywarpError

Extent: TypeAlias = tuple[int, int, int]

POINTER_SIZE: Final = 8
DEFAULT_STACK: Final = 16 << 10


class LaunchError(DrywarpError):
    """The GPU or its runtime would refuse this launch."""


class Geometry(msgspec.Struct, frozen=True, kw_only=True):
    items: Extent  # work-items in the grid. The last workgroup of a dimension may be partial.
    block: Extent
    dimensions: int = 3
    shared: int = 0  # dynamic bytes, on top of the static ones
    stack: int = DEFAULT_STACK  # for each work-item, if the compiler could not bound the kernel's calls
    is_cooperative: bool = True  # the whole grid may synchronise

    @property
    def block_size(self) -> int:
        return math.prod(self.block)

    @property
    def grid(self) -> Extent:
        """In workgroups, partial ones included."""
        x, y, z = (-(-items // size) for items, size in zip(self.items, self.block, strict=True))
        return x, y, z

    def check_signs(self) -> None:
        if min(*self.items, *self.block) < 1:
            raise LaunchError("the grid or the block is empty", hint="every size must be 1 or more")
        if min(self.shared, self.stack) < 0:
            raise LaunchError("a size of shared memory or stack is negative", hint="give it in bytes")


class Parameter(NamedTuple):
    name: str  # empty if the code does not say
    offset: int
    size: int
    by_value: bool = False  # a compiler says that it is no pointer
    shared_alignment: int = 0  # set if it points to shared memory that the host allots, as OpenCL's may


class Signature(NamedTuple):
    parameters: tuple[Parameter, ...] | None  # the caller's own; None if the code does not describe them
    shared: int  # static bytes


class DeviceVariable(NamedTuple):
    address: int
    data: NDArray[np.uint8]  # the host may write it, even if kernels may not


class Program(Protocol):
    """The code of one translation unit. It takes its place in memory when first used."""

    arch: str  # as its findings spell it

    @property
    def kernels(self) -> Collection[str]: ...

    @property
    def variables(self) -> Collection[str]: ...

    def signature(self, kernel: str) -> Signature: ...

    def machine_code(self, kernel: str) -> bytes:
        """Enough to tell two kernels of one name apart."""

    def variable(self, name: str) -> DeviceVariable: ...

    def launch(self, kernel: str, arguments: bytes, geometry: Geometry, options: Options) -> Outcome:
        """`arguments` are packed as the signature says."""

    def unload(self) -> None: ...


def times(extent: Extent) -> str:
    """Such as "16 x 16 x 1"."""
    return " x ".join(map(str, extent))
