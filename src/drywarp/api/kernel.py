"""A kernel that can be launched."""

import contextlib
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from msgspec.structs import replace

from drywarp.api.arguments import Arguments
from drywarp.api.device import Device
from drywarp.api.report import Report, complete_report
from drywarp.binary.region import CorruptError
from drywarp.emulator.backend import (
    DEFAULT_STACK,
    Extent,
    Geometry,
    LaunchError,
    Parameter,
    Program,
    Signature,
)
from drywarp.emulator.options import Options
from drywarp.results.outcome import Outcome, incomplete
from drywarp.system.errors import DrywarpError, MissingToolError

Sizes: TypeAlias = int | Sequence[int]
Observer: TypeAlias = Callable[[Outcome], None]

# Each hears of every launch in this process, and of every file that did not load.
observers: list[Observer] = []


def conclude(outcome: Outcome) -> Report:
    for observer in observers:
        observer(outcome)
    return complete_report(outcome)


class Kernel:
    def __init__(self, name: str, artifact: str, program: Program, device: Device) -> None:
        self.name = name  # the symbol
        self.artifact, self.arch = artifact, program.arch
        self._program, self._device = program, device

    def __repr__(self) -> str:
        return f"<kernel {self.name} of {self.artifact}>"

    @property
    def parameters(self) -> tuple[Parameter, ...] | None:
        """Their names, offsets and sizes; None if the code does not describe them."""
        try:
            return self._program.signature(self.name).parameters
        except CorruptError:
            return None

    def launch(
        self,
        /,
        *values: Any,
        block: Sizes,
        grid: Sizes | None = None,
        items: Sizes | None = None,
        shared: int = 0,
        stack: int | None = None,
        threads: int | None = None,
        max_instructions: int | None = None,
        checks: bool = True,
        reverse: bool = False,
        late_loads: bool = False,
        **named: Any,
    ) -> Report:
        """Runs the kernel, which changes its arrays in place. Raises `Incomplete` if it could not be checked.

        `grid` counts workgroups; `items` in its place counts work-items. `shared` is dynamic LDS, in bytes.
        If any argument goes by name, those that are left out are zero.
        """
        options = launch_options(
            threads=threads,
            max_instructions=max_instructions,
            checks=checks,
            reverse=reverse,
            late_loads=late_loads,
        )
        shape = geometry(block=block, grid=grid, items=items, shared=shared, stack=stack)
        return conclude(self.run(values, named, shape, options))

    def run(
        self,
        values: Sequence[Any],
        named: Mapping[str, Any],
        shape: Geometry,
        options: Options,
        *,
        names: Sequence[str] = (),
    ) -> Outcome:
        """As `launch`, but an incomplete launch is an outcome like any other. `names` rename parameters."""
        with self._device.lock:
            try:
                signature = _renamed(self._program.signature(self.name), names)
                arguments = Arguments(self.name, signature, values, named, shape.shared)
                packed = arguments.packed(self._device.lend(arguments.arrays))
                return self._program.launch(
                    self.name, packed, replace(shape, shared=arguments.shared), options
                )
            except CorruptError as error:
                return incomplete(f"{self.artifact}: {error}")
            except MissingToolError as error:
                return incomplete(f"{error}: {error.hint}")
            finally:
                self._device.take_back()


def launch_options(
    *,
    threads: int | None,
    max_instructions: int | None,
    checks: bool = True,
    reverse: bool = False,
    late_loads: bool = False,
) -> Options:
    return Options(
        threads=_positive(threads, "threads"),
        max_instructions=_positive(max_instructions, "max_instructions"),
        checks=checks,
        reverse=reverse,
        late_loads=late_loads,
    )


def geometry(
    *, block: Sizes, grid: Sizes | None, items: Sizes | None, shared: int, stack: int | None
) -> Geometry:
    if (grid is None) == (items is None):
        raise DrywarpError(
            "a launch needs one of grid and items", hint="grid counts workgroups, items work-items"
        )
    sizes = _sizes(block, "block")
    counts = _sizes(items, "items") if grid is None else _sizes(grid, "grid")
    (x, y, z), (across, down, deep) = _extent(sizes), _extent(counts)
    return Geometry(
        items=(across, down, deep) if grid is None else (across * x, down * y, deep * z),
        block=(x, y, z),
        dimensions=max(len(sizes), len(counts)),
        shared=_whole(shared, "shared"),
        stack=DEFAULT_STACK if stack is None else _whole(stack, "stack"),
    )


def _renamed(signature: Signature, names: Sequence[str]) -> Signature:
    if not (names and signature.parameters):
        return signature
    first = (each._replace(name=name) for each, name in zip(signature.parameters, names, strict=False))
    return signature._replace(parameters=(*first, *signature.parameters[len(names) :]))


def _sizes(value: Any, what: str) -> list[int]:
    try:
        sizes = list(map(operator.index, value if isinstance(value, Iterable) else [value]))
    except TypeError:
        sizes = []
    if not 1 <= len(sizes) <= 3 or min(sizes) < 1:
        raise LaunchError(f"{what} is {value!r}", hint="give one to three whole numbers, each 1 or more")
    return sizes


def _extent(sizes: list[int]) -> Extent:
    x, y, z, *_ = *sizes, 1, 1
    return x, y, z


def _whole(value: Any, what: str, least: int = 0) -> int:
    with contextlib.suppress(TypeError):
        if (number := operator.index(value)) >= least:
            return number
    raise DrywarpError(f"{what} is {value!r}", hint=f"give a whole number, {least} or more")


def _positive(value: int | None, what: str) -> int | None:
    return None if value is None else _whole(value, what, least=1)
