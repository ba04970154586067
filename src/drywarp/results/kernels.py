"""What each audited kernel uses, and what it may use."""

import msgspec


class Budget(msgspec.Struct, frozen=True, kw_only=True):
    """Limits for each kernel."""

    shared: int | None = None
    registers: int | None = None
    scratch: int | None = None


class Occupancy(msgspec.Struct, frozen=True, kw_only=True):
    waves: int  # resident on each SIMD
    most: int
    limited_by: str | None  # "registers", "scalar registers" or "shared"


class KernelRow(msgspec.Struct, frozen=True, kw_only=True):
    """One entry of the report's `kernels`. None stands for a figure that the format does not record."""

    artifact: str
    arch: str
    name: str
    shared: int
    registers: int | None
    scratch: int | None
    spills: int | None
    scalar_registers: int | None
    dynamic_stack: bool
    occupancy: Occupancy | None
    format: str
    budget: Budget = Budget()  # the user's
    limits: Budget = Budget()  # the hardware's
