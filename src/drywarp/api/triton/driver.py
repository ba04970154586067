"""Stands in for a GPU inside Triton. Binding, specialising, compiling and caching stay Triton's own."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Final, Protocol

import numpy as np
from triton._utils import type_canonicalisation_dict
from triton.backends.compiler import GPUTarget
from triton.compiler import CompiledKernel, compiler
from triton.runtime import driver
from triton.runtime.autotuner import Autotuner, Heuristics
from triton.runtime.jit import JITFunction

from drywarp.api.triton.origins import with_source_files
from drywarp.api.triton.targets import Target
from drywarp.api.triton.tensors import for_triton
from drywarp.system.errors import DrywarpError

_MISSING: Final = object()


class Host(Protocol):
    target: Target

    def launch(self, compiled: Any, grid: Sequence[int], values: Sequence[Any]) -> None: ...

    def trial(self) -> contextlib.AbstractContextManager[None]:
        """Marks the launches inside as an autotuner's."""


@contextlib.contextmanager
def standing_in(host: Host) -> Iterator[None]:
    """Until it ends, every Triton launch in this process goes to `host`."""
    with (
        _replaced(driver, _active=_Driver(host.target)),
        _replaced(compiler, get_cache_key=with_source_files(compiler.get_cache_key)),
        _replaced(CompiledKernel, run=property(lambda compiled: functools.partial(_launch, host, compiled))),
        _replaced(JITFunction, run=_taking_arrays(JITFunction.run)),
        _replaced(Heuristics, run=_taking_arrays(Heuristics.run)),
        _replaced(Autotuner, run=_taking_arrays(_without_timing(Autotuner.run, host))),
    ):
        yield


class _Driver:
    """What Triton, and code that sizes its grid by the device, ask of `triton.runtime.driver.active`."""

    def __init__(self, target: Target) -> None:
        self.utils, self._target = self, target

    def get_current_target(self) -> Any:
        return GPUTarget(self._target.backend, self._target.arch, self._target.warp_size)

    def get_current_device(self) -> str:
        """Triton keeps compiled kernels by device, so this must be no real device's number."""
        return f"drywarp:{self._target.name}"

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_device_properties(self, device: object) -> dict[str, object]:
        return dict(self._target.properties)

    def launcher_cls(self, source: object, metadata: object) -> None:
        """`CompiledKernel.run` is replaced instead, since a launcher never sees the code."""

    def load_binary(self, name: str, binary: bytes, shared: int, device: object) -> tuple[object, ...]:
        """No handles, so that Triton has nothing to unload once the session is over."""
        resources = self._target.resources(binary)
        return None, None, resources.registers, resources.spills, self._target.largest_workgroup


def _launch(host: Host, compiled: Any, *arguments: Any) -> None:
    x, y, z, _stream, _function, _metadata, about, on_entry, on_exit, *values = arguments
    compiled._init_handles()  # raises `OutOfResources`, as on a GPU
    if on_entry is not None:
        on_entry(about)
    host.launch(compiled, (x, y, z), values)
    if on_exit is not None:
        on_exit(about)


def _taking_arrays(run: Callable[..., Any]) -> Callable[..., Any]:
    def run_with_tensors(self: Any, *values: Any, **named: Any) -> Any:
        _check_types({**dict(zip(self.arg_names, values, strict=False)), **named})
        convert = functools.partial(for_triton, to_specialize=isinstance(self, JITFunction))
        return run(self, *map(convert, values), **{name: convert(each) for name, each in named.items()})

    return run_with_tensors


def _check_types(arguments: Mapping[str, Any]) -> None:
    for name, value in arguments.items():
        if isinstance(value, np.ndarray) and str(value.dtype) not in type_canonicalisation_dict:
            hint = "convert it with .astype(), or pass its bytes with .view(numpy.uint8)"
            raise DrywarpError(
                f"{name} is an array of {value.dtype}, for which Triton has no type", hint=hint
            )


def _without_timing(run: Callable[..., Any], host: Host) -> Callable[..., Any]:
    """Every configuration that fits the GPU ties, so the first wins. A real GPU never hears of that choice."""
    choices: dict[Any, dict[Any, Any]] = {}

    def try_once(launch: Callable[[], None], quantiles: Sequence[float]) -> list[float]:
        with host.trial():
            launch()
        return [0.0] * len(quantiles)

    def tune(tuner: Any, *values: Any, **named: Any) -> Any:
        with _replaced(tuner, do_bench=try_once, cache=choices.setdefault(tuner, {}), cache_results=False):
            return run(tuner, *values, **named)

    return tune


@contextlib.contextmanager
def _replaced(owner: Any, **attributes: Any) -> Iterator[None]:
    """It looks into `vars`, since reading a lazy attribute would search for a real GPU."""
    originals = {name: vars(owner).get(name, _MISSING) for name in attributes}
    try:
        for name, value in attributes.items():
            setattr(owner, name, value)
        yield
    finally:
        for name, original in originals.items():
            if original is _MISSING:
                delattr(owner, name)
            else:
                setattr(owner, name, original)
