"""How many waves of a kernel fit on a GPU."""

from drywarp.binary.resources import Resources
from drywarp.isa.hardware import LARGEST_WORKGROUP, SIMDS, Hardware
from drywarp.isa.hardware import hardware_of as hardware_of
from drywarp.results.kernels import Occupancy


def waves_by_registers(kernel: Resources, hardware: Hardware) -> int:
    scale = kernel.wave_size // hardware.wave_size or 1  # a wave of 64 takes twice the room on RDNA
    granule = hardware.register_granule // scale
    registers = max(kernel.allocated_registers or kernel.registers or 0, 1)
    return hardware.register_file // scale // _round_up(registers, granule)


def waves_of_a_workgroup(kernel: Resources) -> int:
    """On the fullest SIMD, for the largest workgroup."""
    return _divide_up(_workgroup_waves(kernel), SIMDS)


def occupancy(kernel: Resources, hardware: Hardware) -> Occupancy | None:
    """An upper bound: dynamic shared memory, or a smaller workgroup, can only lower it."""
    if kernel.registers is None:
        return None
    limits: dict[str | None, int] = {None: hardware.waves, "registers": waves_by_registers(kernel, hardware)}
    if hardware.scalar_file and kernel.scalar_registers:
        limits["scalar registers"] = hardware.scalar_file // kernel.scalar_registers
    if kernel.shared:
        taken = _round_up(kernel.shared + hardware.shared_reserved, hardware.shared_granule)
        workgroups = hardware.shared_pool // taken
        limits["shared"] = _divide_up(workgroups * _workgroup_waves(kernel), SIMDS)
    # On a tie shared memory is the cause: LLVM allocates all the registers that its limit leaves unused.
    limited_by = min(limits, key=lambda cause: (limits[cause], cause is not None, cause != "shared"))
    return Occupancy(waves=limits[limited_by], most=hardware.waves, limited_by=limited_by)


def _workgroup_waves(kernel: Resources) -> int:
    return _divide_up(kernel.workgroup_size or LARGEST_WORKGROUP, kernel.wave_size)


def _divide_up(value: int, unit: int) -> int:
    return -(-value // unit)


def _round_up(value: int, unit: int) -> int:
    return _divide_up(value, unit) * unit
