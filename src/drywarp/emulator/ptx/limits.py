"""The launches that a GPU or NVIDIA's driver refuses."""

import math
import re
from typing import Final

from drywarp.emulator.backend import Extent, Geometry, LaunchError, times
from drywarp.emulator.ptx.gpus import GPUS, LARGEST_BLOCK
from drywarp.emulator.ptx.operation import LANES
from drywarp.emulator.ptx.syntax.declarations import whole_number
from drywarp.emulator.ptx.syntax.tree import Function, PtxError

_DEEPEST_BLOCK: Final = 64
_LARGEST_GRID: Final = ((1 << 31) - 1, 65_535, 65_535)
_LOCAL_BYTES: Final = 512 << 10  # for each thread
_BOUND: Final = re.compile(r"\.(maxntid|reqntid|reqnctapercluster)\s+(\w+(?:\s*,\s*\w+)*)")


def launch_bounds(kernel: Function) -> dict[str, Extent]:
    bounds = {}
    for name, text in _BOUND.findall(kernel.directives):
        x, y, z, *_ = *(whole_number(each.strip()) for each in text.split(",")), 1, 1
        bounds[name] = (x, y, z)
    return bounds


def checked_grid(geometry: Geometry, bounds: dict[str, Extent]) -> Extent:
    """In blocks."""
    block, size = geometry.block, geometry.block_size
    if min(*geometry.items, *block) < 1:
        raise LaunchError("the grid or the block is empty", hint="every size must be 1 or more")
    if min(geometry.shared, geometry.stack) < 0:
        raise LaunchError("a size of shared memory or stack is negative", hint="give it in bytes")
    if size > LARGEST_BLOCK or block[2] > _DEEPEST_BLOCK:
        hint = f"a block can have at most {LARGEST_BLOCK:,}, and {_DEEPEST_BLOCK} along z"
        raise LaunchError(f"a block of {times(block)} has too many threads", hint=hint)
    if any(map(int.__mod__, geometry.items, block)):
        message = f"{times(geometry.items)} threads do not divide into blocks of {times(block)}"
        raise LaunchError(message, hint="CUDA has no partial blocks: round the grid up")
    x, y, z = map(int.__floordiv__, geometry.items, block)
    if any(map(int.__gt__, (x, y, z), _LARGEST_GRID)):
        raise LaunchError(
            f"the grid has {times((x, y, z))} blocks", hint=f"the most is {times(_LARGEST_GRID)}"
        )
    if bounds.get("reqntid", block) != block:
        message = f"the kernel was compiled for a block of {times(bounds['reqntid'])}, not {times(block)}"
        raise LaunchError(message, hint="use that block, or change its .reqntid")
    if size > (most := math.prod(bounds.get("maxntid", block))):
        message = f"the kernel was compiled for at most {most:,} threads a block, not {size:,}"
        raise LaunchError(message, hint="use a smaller block, or raise its __launch_bounds__")
    if math.prod(bounds.get("reqnctapercluster", ())) > 1:
        raise PtxError("its kernel needs clusters of several blocks, which the emulator does not run")
    return x, y, z


def check_resources(chip: str, *, shared: int, dynamic: int, local: int) -> None:
    if shared > GPUS[chip].shared:
        raise LaunchError(
            f"the launch needs {shared:,} bytes of shared memory, of which {dynamic:,} are dynamic",
            hint=f"{chip} has {GPUS[chip].shared:,} for a block",
        )
    if local > _LOCAL_BYTES:
        raise LaunchError(
            f"the launch needs {local:,} bytes of local memory for each thread",
            hint=f"a thread can have at most {_LOCAL_BYTES:,}",
        )


def resident_blocks(chip: str, threads: int, shared: int) -> int:
    """The most that the whole GPU can hold at once. Registers may allow fewer, but only ptxas knows."""
    gpu = GPUS[chip]
    by_threads, by_shared = gpu.threads // (threads + -threads % LANES), (gpu.shared + 1024) // max(shared, 1)
    return gpu.processors * max(min(gpu.blocks, by_threads, by_shared), 1)
