"""A stretch of a program in which Triton's launches run on the emulator."""

import contextlib
import importlib.util
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Final, Literal

from msgspec.structs import replace

from drywarp.api.arrays import required_array
from drywarp.api.device import Device
from drywarp.api.kernel import conclude, launch_options
from drywarp.api.report import Incomplete, Report, as_report
from drywarp.api.triton.compiled import LoadedKernel
from drywarp.api.triton.targets import find_target
from drywarp.results.findings import Finding
from drywarp.results.outcome import Status, incomplete, merge
from drywarp.system.errors import DrywarpError, MissingToolError, did_you_mean
from drywarp.toolchain import install

_AUTOTUNE: Final = ("all", "first")


class Failed(DrywarpError):
    """A launch gave a finding of severity `error`."""

    exit_code: ClassVar[int] = 1

    def __init__(self, report: Report) -> None:
        super().__init__(str(report), hint="")
        self.report = report

    def __reduce__(self) -> tuple[object, ...]:
        return Failed, (self.report,)


@contextlib.contextmanager
def emulate(
    arch: str = "gfx942",
    *,
    strict: bool = True,
    autotune: Literal["all", "first"] = "all",
    threads: int | None = None,
    max_instructions: int | None = None,
) -> Iterator["Session"]:
    """Inside the block, `kernel[grid](...)` is compiled for `arch` and runs on the emulator.

    A launch with an error raises `Failed`, unless `strict` is off. One that cannot be checked raises `Incomplete`,
    and so does a block that launches nothing. If either is caught inside the block, its end raises it again.
    """
    session = Session(
        arch, strict=strict, autotune=autotune, threads=threads, max_instructions=max_instructions
    )
    with session.active():
        yield session
    if not session.reports:
        conclude(incomplete("no Triton kernel was launched" + _why_none()))
    session.judge(session.report)


class Session:
    def __init__(
        self,
        arch: str,
        *,
        strict: bool,
        autotune: str = "all",
        threads: int | None = None,
        max_instructions: int | None = None,
    ) -> None:
        if autotune not in _AUTOTUNE:
            raise DrywarpError(f"autotune is {autotune!r}", hint=did_you_mean(str(autotune), _AUTOTUNE))
        self.target = find_target(arch)
        self.arch = self.target.name
        self.reports: list[Report] = []  # one for each launch, an autotuner's trials included
        self._options = launch_options(threads=threads, max_instructions=max_instructions)
        self._strict, self._autotune = strict, autotune
        self._device = Device()
        self._kernels: dict[str, LoadedKernel] = {}
        self._on_trial = False

    @property
    def report(self) -> Report:
        """All launches together. A fault that several of them show is listed once."""
        merged = merge(self.reports)
        distinct = {(each.id, each.sites, each.details[-1:]): each for each in merged.findings}
        coverage = replace(merged.coverage, kernels=len(self._kernels))
        return as_report(replace(merged, findings=tuple(distinct.values()), coverage=coverage))

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.report.findings

    def pointer(self, array: Any, name: str = "array") -> int:
        """The array's address on the device, for a table of pointers. It holds until the session ends."""
        with self._device.lock:
            return self._device.keep(required_array(array, name))

    def active(self) -> contextlib.AbstractContextManager[None]:
        if importlib.util.find_spec("triton") is None:
            raise MissingToolError(
                "Triton is not installed", hint=f"run `{install.with_pip(*install.TRITON)}`"
            )
        try:
            from drywarp.api.triton.driver import standing_in
        except ImportError as error:
            raise MissingToolError(
                f"Triton does not load: {error}", hint="install triton 3.5 or newer"
            ) from error
        return standing_in(self)

    def judge(self, report: Report) -> None:
        if report.status is Status.FAILED and self._strict:
            raise Failed(report)
        if report.coverage.unchecked:
            raise Incomplete(report)

    def launch(self, compiled: Any, grid: Sequence[int], values: Sequence[Any]) -> None:
        if 0 in grid or (self._on_trial and self._autotune == "first"):
            return
        with self._device.lock:
            if compiled.hash not in self._kernels:
                self._kernels[compiled.hash] = LoadedKernel(compiled, self.target, self._device)
            outcome = self._kernels[compiled.hash].run(grid, values, self._options, undo=self._on_trial)
        self.reports.append(as_report(outcome))
        conclude(outcome)
        self.judge(self.reports[-1])

    @contextlib.contextmanager
    def trial(self) -> Iterator[None]:
        self._on_trial = True
        try:
            yield
        finally:
            self._on_trial = False


def _why_none() -> str:
    from triton import knobs

    return ": TRITON_INTERPRET is set, so Triton compiles nothing" if knobs.runtime.interpret else ""
