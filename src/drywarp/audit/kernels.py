"""Each kernel's resources, held against the hardware's limits and the user's budget."""

from collections.abc import Iterator
from typing import Final

from drywarp.audit.hardware import occupancy, waves_by_registers, waves_of_a_workgroup
from drywarp.binary.items import GpuCode, stable_name
from drywarp.binary.resources import Resources
from drywarp.isa.hardware import Hardware
from drywarp.results.findings import Finding, Kind, Severity, stable_id
from drywarp.results.kernels import Budget, KernelRow

UNITS: Final = {
    "shared": "bytes of shared memory",
    "registers": "registers",
    "scratch": "bytes of scratch",
    "spills": "spilled registers",
}
_FIXES: Final = {
    "shared": "use smaller tiles or fewer buffers",
    "registers": "keep fewer values live, or lower the kernel's launch bounds",
    "scratch": "look for spills, and for local arrays with a computed index",
}
_NO_LIMITS: Final = Budget()


def kernel_row(
    code: GpuCode, kernel: Resources, hardware: Hardware | None, budget: Budget = _NO_LIMITS
) -> KernelRow:
    return KernelRow(
        artifact=code.place.artifact,
        arch=code.arch.name,
        name=kernel.name,
        shared=kernel.shared,
        registers=kernel.registers,
        scratch=kernel.scratch,
        spills=kernel.spills,
        scalar_registers=kernel.scalar_registers,
        dynamic_stack=kernel.dynamic_stack,
        occupancy=occupancy(kernel, hardware) if hardware else None,
        format=code.format,
        budget=budget,
        limits=Budget(**{resource: getattr(hardware, resource, None) for resource in _FIXES}),
    )


def kernel_finding(
    row: KernelRow, kind: Kind, severity: Severity, message: str, fix: str, *facts: str | int
) -> Finding:
    return Finding(
        kind=kind,
        severity=severity,
        message=message,
        fix=fix,
        id=stable_id(kind, stable_name(row.artifact), row.arch, row.name, *facts),
        artifact=row.artifact,
        arch=row.arch,
        kernel=row.name,
    )


def over_budget(row: KernelRow, budget: Budget, hardware: Hardware | None) -> Iterator[Finding]:
    for resource, fix in _FIXES.items():
        used = getattr(row, resource)
        for owner, limits in ((row.arch, hardware), ("the budget", budget)):
            limit = getattr(limits, resource, None)
            if used is not None and limit is not None and used > limit:
                message = f"the kernel uses {used:,} {UNITS[resource]}, and {owner} allows {limit:,}"
                # The amount is in the id, so that a baseline does not excuse further growth.
                yield kernel_finding(row, Kind.OVER_BUDGET, Severity.ERROR, message, fix, resource, used)
                break


def unlaunchable(row: KernelRow, kernel: Resources, hardware: Hardware) -> Iterator[Finding]:
    """A kernel can be within every limit, and still not fit the one workgroup size that it requires."""
    fit, needed = waves_by_registers(kernel, hardware), waves_of_a_workgroup(kernel)
    if kernel.fixed_workgroup_size and 0 < fit < needed:
        message = (
            f"the kernel requires workgroups of {kernel.workgroup_size} threads, or {needed} waves on a SIMD, "
            f"and with {kernel.registers} registers {row.arch} has room for {fit}"
        )
        fix = "use fewer registers or a smaller workgroup"
        yield kernel_finding(row, Kind.OVER_BUDGET, Severity.ERROR, message, fix, "workgroup")


def unknown_to_budget(row: KernelRow, budget: Budget) -> Iterator[str]:
    """Why a limit of the budget cannot be checked for this kernel."""
    for resource in _FIXES:
        if getattr(budget, resource) is not None and getattr(row, resource) is None:
            yield f"{row.artifact}: the budget for {resource} on {row.arch}, which is there only as PTX"
    if row.dynamic_stack and budget.scratch is not None and (row.scratch or 0) <= budget.scratch:
        yield f"{row.artifact}: the budget for scratch: on {row.arch} the stack of {row.name} has no bound"
