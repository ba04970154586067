"""What a kernel asks of the hardware."""

import msgspec


class Resources(msgspec.Struct, frozen=True, kw_only=True):
    """None stands for a figure that the format does not record."""

    name: str
    shared: int  # static bytes for each workgroup
    registers: int | None = None  # vector registers for each thread, accumulators included
    scratch: int | None = None  # bytes for each thread
    spills: int | None = None  # registers
    scalar_registers: int | None = None
    allocated_registers: int | None = None  # `registers` as the hardware reserves them
    wave_size: int
    workgroup_size: int | None = None  # the largest that the kernel allows
    fixed_workgroup_size: bool = False  # and the only one
    dynamic_stack: bool = False  # recursion or indirect calls: `scratch` is a lower bound
    empty: bool = False
