"""One specialisation of a Triton kernel, loaded on the emulated device."""

import contextlib
import ctypes
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Final

import numpy as np
from msgspec.structs import replace

from drywarp.api.arrays import host_array
from drywarp.api.device import Device
from drywarp.api.kernel import Kernel, geometry
from drywarp.api.triton.arguments import machine_arguments
from drywarp.api.triton.targets import Target
from drywarp.binary.items import Place
from drywarp.emulator.options import Options
from drywarp.emulator.programs import open_program
from drywarp.results.findings import Detail, Finding
from drywarp.results.outcome import Outcome
from drywarp.system.errors import DrywarpError
from drywarp.system.folders import from_here
from drywarp.toolchain.archs import Arch

_SCRATCH: Final = ("global_scratch", "profile_scratch")  # pointers that Triton adds after the kernel's own
_COUNTERPARTS: Final = {
    "`__syncthreads()`": "`tl.debug_barrier()`",
    "`__syncwarp()`": "`tl.debug_barrier()`",
    "`__threadfence()`": 'an atomic with `sem="acq_rel"`',
}


class LoadedKernel:
    def __init__(self, compiled: Any, target: Target, device: Device) -> None:
        self._source, self._metadata = compiled.src, compiled.metadata
        self._block = compiled.metadata.num_warps * target.warp_size
        code = target.code(compiled.asm, Place(_file_of(compiled)))
        if code.arch.chip != target.name:
            raise DrywarpError(
                f"{compiled.name} was compiled for {code.arch.name}, and the session emulates {target.name}",
                hint="compile it inside the session, with TRITON_OVERRIDE_ARCH unset",
            )
        program = open_program(code, Arch(target.name), device.memory)
        self._kernel = Kernel(compiled.name, code.place.artifact, program, device)

    def run(self, grid: Sequence[int], values: Sequence[Any], options: Options, *, undo: bool) -> Outcome:
        """With `undo`, the arguments' bytes are put back afterwards."""
        shape = geometry(block=self._block, grid=grid, items=None, shared=self._metadata.shared, stack=None)
        arguments = machine_arguments(self._kernel.name, self._source.signature, values)
        for name in _SCRATCH:
            size = getattr(self._metadata, f"{name}_size", 0) * math.prod(grid)
            arguments[f"Triton's {name}"] = np.zeros(size, np.uint8) if size else None
        with _undone(arguments.items() if undo else ()):
            outcome = self._kernel.run(list(arguments.values()), {}, shape, options, names=list(arguments))
        return replace(outcome, findings=tuple(map(self._in_triton_terms, outcome.findings)))

    def _in_triton_terms(self, finding: Finding) -> Finding:
        fix = finding.fix
        for builtin, counterpart in _COUNTERPARTS.items():
            fix = fix.replace(builtin, counterpart)
        return replace(finding, fix=fix, details=(*finding.details, self._settings()))

    def _settings(self) -> Detail:
        """They tell an autotuner's configurations apart."""
        names = list(self._source.signature)
        constants = getattr(self._source, "constants", {}).items()
        settings = [f"{names[path[0]]}={value}" for path, value in constants if len(path) == 1]
        settings += [f"{name}={getattr(self._metadata, name)}" for name in ("num_warps", "num_stages")]
        return Detail("compiled with", ", ".join(settings))


def _file_of(compiled: Any) -> str:
    source = compiled.src
    path = Path(source.fn.fn.__code__.co_filename if hasattr(source, "fn") else source.path)
    return str(from_here(path))


@contextlib.contextmanager
def _undone(arguments: Iterable[tuple[str, Any]]) -> Iterator[None]:
    arrays = [host_array(value, name) for name, value in arguments if not isinstance(value, np.generic)]
    saved = [
        (each, ctypes.string_at(each.low, each.high - each.low)) for each in arrays if each and each.writeable
    ]
    try:
        yield
    finally:
        for array, content in saved:
            ctypes.memmove(array.low, content, len(content))
