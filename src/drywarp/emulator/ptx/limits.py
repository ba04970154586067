"""The launches that a GPU or NVIDIA's driver refuses."""

import math
import re
from typing import Final

from drywarp.emulator.backend import Extent, Geometry, LaunchError, times
from drywarp.emulator.devices import Device
from drywarp.emulator.ptx.syntax.declarations import whole_number
from drywarp.emulator.ptx.syntax.tree import Function, PtxError
from drywarp.isa.hardware import LARGEST_WORKGROUP

_BOUND: Final = re.compile(r"\.(maxntid|reqntid|reqnctapercluster)\s+(\w+(?:\s*,\s*\w+)*)")


def launch_bounds(kernel: Function) -> dict[str, Extent]:
    bounds = {}
    for name, text in _BOUND.findall(kernel.directives):
        x, y, z, *_ = *(whole_number(each.strip()) for each in text.split(",")), 1, 1
        bounds[name] = (x, y, z)
    return bounds


def check_geometry(device: Device, geometry: Geometry, bounds: dict[str, Extent]) -> None:
    geometry.check_signs()
    block, size, deepest = geometry.block, geometry.block_size, device.largest_block[2]
    if size > LARGEST_WORKGROUP or block[2] > deepest:
        hint = f"a block can have at most {LARGEST_WORKGROUP:,}, and {deepest} along z"
        raise LaunchError(f"a block of {times(block)} has too many threads", hint=hint)
    if any(map(int.__mod__, geometry.items, block)):
        message = f"{times(geometry.items)} threads do not divide into blocks of {times(block)}"
        raise LaunchError(message, hint="CUDA has no partial blocks: round the grid up")
    if any(map(int.__gt__, geometry.grid, device.largest_grid)):
        raise LaunchError(
            f"the grid has {times(geometry.grid)} blocks", hint=f"the most is {times(device.largest_grid)}"
        )
    if bounds.get("reqntid", block) != block:
        message = f"the kernel was compiled for a block of {times(bounds['reqntid'])}, not {times(block)}"
        raise LaunchError(message, hint="use that block, or change its .reqntid")
    if size > (most := math.prod(bounds.get("maxntid", block))):
        message = f"the kernel was compiled for at most {most:,} threads a block, not {size:,}"
        raise LaunchError(message, hint="use a smaller block, or raise its __launch_bounds__")
    if math.prod(bounds.get("reqnctapercluster", ())) > 1:
        raise PtxError("its kernel needs clusters of several blocks, which the emulator does not run")


def check_resources(device: Device, *, shared: int, dynamic: int, local: int) -> None:
    if shared > device.most_shared:
        raise LaunchError(
            f"the launch needs {shared:,} bytes of shared memory, of which {dynamic:,} are dynamic",
            hint=f"{device.arch} has {device.most_shared:,} for a block",
        )
    if local > device.hardware.scratch:
        raise LaunchError(
            f"the launch needs {local:,} bytes of local memory for each thread",
            hint=f"a thread can have at most {device.hardware.scratch:,}",
        )
