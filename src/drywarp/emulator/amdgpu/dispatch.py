"""What the runtime and the command processor do before a kernel's first instruction.

See "Kernel Descriptor" and "Initial Kernel Execution State" in AMDGPUUsage.
"""

import struct
from enum import IntFlag
from typing import Final

import numpy as np
from msgspec.structs import replace

from drywarp.binary.code_object import Descriptor, Interface, Kernel
from drywarp.emulator.amdgpu import limits
from drywarp.emulator.amdgpu.kernarg import SERVICES, Kernarg
from drywarp.emulator.amdgpu.registers import PRIVATE_APERTURE, SHARED_APERTURE
from drywarp.emulator.amdgpu.start import Start
from drywarp.emulator.backend import Geometry
from drywarp.emulator.memory import Buffer, Label, Memory


class _Wants(IntFlag):
    """The descriptor's properties. All but the last ask for user SGPRs, which come in this order."""

    SCRATCH_BUFFER = 1 << 0
    PACKET = 1 << 1
    QUEUE = 1 << 2
    KERNARG = 1 << 3
    DISPATCH_ID = 1 << 4
    FLAT_SCRATCH = 1 << 5
    SCRATCH_SIZE = 1 << 6
    DYNAMIC_STACK = 1 << 11


_PRELOAD_PROLOGUE: Final = 256  # code for firmware that cannot preload, which the rest skips
_PACKET: Final = struct.Struct("<HH3H2x3IIIQQ16x")  # hsa_kernel_dispatch_packet_t
_PACKET_HEADER: Final = 2 | 1 << 8 | 2 << 9 | 2 << 11  # a kernel, a barrier, and system-scope fences
_QUEUE: Final = struct.pack("<64xII184x", SHARED_APERTURE, PRIVATE_APERTURE)  # amd_queue_t


class LaunchMemory:
    """Memory that lasts for one launch."""

    def __init__(self, memory: Memory, number: int) -> None:
        self.number = number
        self.services: dict[str, int] = {}  # the address behind each hidden pointer that is served
        self._memory = memory
        self._buffers: list[Buffer] = []

    def map(self, data: bytes, name: str) -> int:
        """Read-only."""
        self._buffers.append(self._memory.map(np.frombuffer(data, np.uint8), Label(name), is_service=True))
        return self._buffers[-1].address

    def offer(self, kind: str, data: np.ndarray, *, is_checked: bool) -> int:
        self._buffers.append(self._memory.map(data, Label(kind), is_service=not is_checked))
        self.services[kind] = self._buffers[-1].address
        return self.services[kind]

    def close(self) -> None:
        while self._buffers:
            self._memory.unmap(self._buffers.pop())


class Dispatcher:
    """Sets up the launches of one kernel."""

    def __init__(self, kernel: Kernel, stated: Interface, arch: str) -> None:
        self.kernarg = Kernarg(kernel, stated)
        self._kernel, self._stated, self._arch = kernel, stated, arch
        self._wants = set(_Wants(kernel.descriptor.properties & sum(_Wants)))

    def start(self, base: int, arguments: bytes, geometry: Geometry, launch: LaunchMemory) -> Start:
        limits.check_geometry(geometry, self._stated)
        descriptor = self._kernel.descriptor
        has_stack = _Wants.DYNAMIC_STACK in self._wants or self._stated.uses_dynamic_stack
        shared, scratch = descriptor.shared + geometry.shared, descriptor.scratch + geometry.stack * has_stack
        *group_ids, group_info = _system_registers(descriptor)
        start = Start(
            entry=self._kernel.address + _PRELOAD_PROLOGUE * descriptor.preloads_arguments,
            base=base,
            items=geometry.items,
            block=geometry.block,
            shared=shared,
            scratch=scratch + -scratch % 4,
            scalars=(),
            group_id_registers=(group_ids[0], group_ids[1], group_ids[2]),
            group_info_register=group_info,
            item_id_dimensions=min(_bits(descriptor.resources2, 11, 2), 2) + 1,
            vector_registers=(_bits(descriptor.resources, 0, 6) + 1) * 8,
            accumulator_offset=(_bits(descriptor.resources3, 0, 6) + 1) * 4,
            mode=_mode(descriptor),
            split_groups=bool(_bits(descriptor.resources3, 16, 1)),
        )
        limits.check_resources(start, geometry, self._arch)
        return replace(start, scalars=self._user_scalars(start, arguments, geometry, launch))

    def _user_scalars(
        self, start: Start, arguments: bytes, geometry: Geometry, launch: LaunchMemory
    ) -> tuple[int, ...]:
        descriptor, pointers = self._kernel.descriptor, self.kernarg.pointers
        needs_queue = _Wants.QUEUE in self._wants or "hidden_queue_ptr" in pointers
        queue = launch.map(_QUEUE, "the queue") if needs_queue else 0
        # Where no service is behind a pointer, a buffer of no bytes gives a name to any use of it.
        services = {
            kind: launch.services.get(kind) or launch.map(b"", kind) for kind in SERVICES if kind in pointers
        }
        segment = self.kernarg.fill(arguments, geometry, {**services, "hidden_queue_ptr": queue})
        kernarg = launch.map(segment, "kernarg")
        packet = (
            launch.map(self._packet(start, geometry, kernarg), "the dispatch packet")
            if _Wants.PACKET in self._wants
            else 0
        )
        # These chips address scratch by themselves, so its buffer and its base mean nothing.
        offered = (
            (_Wants.SCRATCH_BUFFER, 0, 16),
            (_Wants.PACKET, packet, 8),
            (_Wants.QUEUE, queue, 8),
            (_Wants.KERNARG, kernarg, 8),
            (_Wants.DISPATCH_ID, launch.number, 8),
            (_Wants.FLAT_SCRATCH, 0, 8),
            (_Wants.SCRATCH_SIZE, start.scratch, 4),
        )
        given = b"".join(
            value.to_bytes(size, "little") for want, value, size in offered if want in self._wants
        )
        preloaded = segment[4 * _bits(descriptor.preload, 7, 9) :][: 4 * _bits(descriptor.preload, 0, 7)]
        count = _user_register_count(descriptor)
        return struct.unpack_from(f"<{count}I", given + preloaded + bytes(4 * count))

    def _packet(self, start: Start, geometry: Geometry, kernarg: int) -> bytes:
        sizes = (*start.block, *start.items, start.scratch, start.shared)
        descriptor = start.base + self._kernel.descriptor_address
        return _PACKET.pack(_PACKET_HEADER, geometry.dimensions, *sizes, descriptor, kernarg)


def _system_registers(descriptor: Descriptor) -> list[int]:
    """The SGPRs for the workgroup's three ids and its info, or -1. They follow the user SGPRs, with no gap."""
    enabled = [_bits(descriptor.resources2, 7 + n, 1) for n in range(4)]
    first = _user_register_count(descriptor)
    return [first + sum(enabled[:n]) if is_enabled else -1 for n, is_enabled in enumerate(enabled)]


def _user_register_count(descriptor: Descriptor) -> int:
    return _bits(descriptor.resources2, 1, 5)


def _mode(descriptor: Descriptor) -> int:
    first, second = descriptor.resources, descriptor.resources2
    return (
        _bits(first, 12, 8)  # FP_ROUND and FP_DENORM
        | _bits(first, 21, 1) << 8  # DX10_CLAMP
        | _bits(first, 23, 1) << 9  # IEEE
        | _bits(second, 24, 7) << 12  # EXCP_EN
        | _bits(first, 26, 1) << 23  # FP16_OVFL
    )


def _bits(word: int, first: int, count: int) -> int:
    return word >> first & (1 << count) - 1
