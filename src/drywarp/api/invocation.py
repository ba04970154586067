"""One launch that is described in words, with its outputs saved and compared."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Final

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from drywarp.api.arguments import parameter_index
from drywarp.api.compare import Comparison, Mismatch, Tolerance
from drywarp.api.module import Module
from drywarp.api.specs import looks_like_a_type, parse_value, split_name, type_hint
from drywarp.binary.items import stable_name
from drywarp.emulator.backend import Geometry, Parameter
from drywarp.emulator.options import Options
from drywarp.results.findings import Finding, Kind, Severity, stable_id
from drywarp.results.outcome import Outcome, Scope, merge
from drywarp.system.errors import DrywarpError
from drywarp.system.files import write_atomically
from drywarp.system.text import counted

# Not register hazards: the scan reports those too, on paths that a launch may never take.
_KINDS_SOUGHT: Final = (
    Kind.SHARED_RACE,
    Kind.GLOBAL_RACE,
    Kind.OUT_OF_BOUNDS,
    Kind.UNINITIALIZED_SHARED,
    Kind.DEADLOCK,
    Kind.TRAP,
    Kind.WRONG_VALUE,
)
_ARGUMENTS, _VARIABLES, _EXPECTED = range(3)  # each has random numbers of its own

Pairs = Sequence[tuple[str, str]]


class Words(msgspec.Struct, frozen=True, kw_only=True):
    arguments: Sequence[str]
    variables: Pairs = ()  # the value that each device variable starts with
    save: Pairs = ()  # the file for each output
    compare: Pairs = ()  # the value that each output should have
    seed: int = 0
    tolerance: Tolerance = Tolerance()


class Invocation:
    def __init__(self, module: Module, kernel: str, words: Words) -> None:
        self._module, self._kernel, self._words = module, module[kernel], words
        self._parameters = self._kernel.parameters
        self._values: list[Any] = []
        self._named: dict[str, Any] = {}
        self._by_index: dict[int, Any] = {}
        self._variables: dict[str, NDArray[Any]] = {}
        for number, word in enumerate(words.arguments):
            self._add_argument(word, (words.seed, _ARGUMENTS, number))
        for number, (name, word) in enumerate(words.variables):
            self._set_variable(name, word, (words.seed, _VARIABLES, number))
        self.notes: list[str] = []  # on what was saved and compared

    def run(self, geometry: Geometry, options: Options) -> Outcome:
        comparisons = list(self._comparisons())
        saves = [(name, self._output(name), Path(file)) for name, file in self._words.save]
        outcome = self._kernel.run(self._values, self._named, geometry, options)
        if outcome.coverage.unchecked:  # then the outputs are not what the kernel computes
            if saves or comparisons:
                self.notes.append("nothing was saved or compared, since the kernel did not finish")
            return replace(outcome, examined=frozenset())
        for name, array, file in saves:
            np.save(data := io.BytesIO(), _storable(array))
            write_atomically(file, data.getvalue())
            self.notes.append(f"saved {name} to {file}")
        findings = []
        for comparison in comparisons:
            if mismatch := comparison.mismatch(self._words.tolerance):
                findings.append(self._finding(comparison, mismatch))
            else:
                self.notes.append(f"{comparison.name} is as expected, in {counted(comparison.size, 'value')}")
        place = (self._kernel.artifact, self._kernel.arch, self._kernel.name)
        examined = frozenset(Scope(kind, *place) for kind in _KINDS_SOUGHT)
        return replace(merge([outcome, Outcome(findings=tuple(findings))]), examined=examined)

    def _add_argument(self, word: str, seed: tuple[int, ...]) -> None:
        name, text = split_name(word)
        value = self._argument(text[1:]) if text.startswith("@") else parse_value(text, seed)
        if name is None:
            self._by_index[len(self._values)] = value
            self._values.append(value)
            return
        if looks_like_a_type(name) and name not in (each.name for each in self._parameters or ()):
            raise DrywarpError(f'"{word}" has the unknown type "{name}"', hint=type_hint(name))
        if name in self._named:
            raise DrywarpError(f"{self._kernel.name} got {name} twice", hint="give each argument once")
        self._named[name] = value
        if self._parameters is not None:
            self._by_index[self._index(name)] = value

    def _set_variable(self, name: str, word: str, seed: tuple[int, ...]) -> None:
        value, room = parse_value(word, seed), self._module.variable(name)
        if not isinstance(value, np.ndarray | np.generic) or value.nbytes != room.nbytes:
            hint = "give a value of that size, with its type: i32=5, f32[16]=ones or FILE.npy"
            raise DrywarpError(
                f'{name} has {counted(room.nbytes, "byte")}, and is set to "{word}"', hint=hint
            )
        self._variables[name] = room.view(value.dtype).reshape(value.shape or -1)
        self._variables[name][...] = value

    def _comparisons(self) -> Iterator[Comparison]:
        for number, (name, word) in enumerate(self._words.compare):
            expected = parse_value(word, (self._words.seed, _EXPECTED, number))
            if not isinstance(expected, np.ndarray | np.generic):
                raise DrywarpError(
                    f'{name} cannot be compared with "{word}"', hint="give FILE.npy or f32[16]=ones"
                )
            yield Comparison(name, self._output(name, expected.dtype), np.atleast_1d(expected))

    def _index(self, name: str) -> int:
        unnamed = [Parameter("", 0, 0)] * len(self._values)
        return parameter_index(
            self._kernel.name, unnamed if self._parameters is None else self._parameters, name
        )

    def _argument(self, name: str) -> NDArray[Any]:
        value = self._by_index.get(self._index(name))
        if not isinstance(value, np.ndarray):
            raise DrywarpError(
                f"{name} was given no array", hint="name an argument that was; the first is arg0"
            )
        return value

    def _output(self, name: str, dtype: np.dtype[Any] | None = None) -> NDArray[Any]:
        """An argument's array, or else a device variable."""
        if name in self._variables:
            return self._variables[name]
        try:
            return np.atleast_1d(self._argument(name))
        except DrywarpError as error:
            try:
                return self._module.variable(name, dtype or np.uint8)
            except KeyError:
                raise error from None

    def _finding(self, comparison: Comparison, mismatch: Mismatch) -> Finding:
        kernel = self._kernel
        extent = f"wrong values: {mismatch.wrong:,} of {comparison.size:,}"
        extent += f", by up to {mismatch.largest:.3g}" if mismatch.largest else ""
        return Finding(
            kind=Kind.WRONG_VALUE,
            severity=Severity.ERROR,
            message=f"{mismatch.first} ({extent})",
            fix="mend the kernel or the expected values, or allow for rounding with rtol and atol",
            id=stable_id(
                Kind.WRONG_VALUE, stable_name(kernel.artifact), kernel.arch, kernel.name, comparison.name
            ),
            artifact=kernel.artifact,
            arch=kernel.arch,
            kernel=kernel.name,
            count=mismatch.wrong,
        )


def _storable(array: NDArray[Any]) -> NDArray[Any]:
    """NumPy would give some of ml_dtypes' types a header that it cannot read back."""
    is_foreign = array.dtype.type.__module__ != "numpy"
    return array.view(f"V{array.itemsize}") if is_foreign else array
