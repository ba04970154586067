"""A kernel's output against what it should be."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from drywarp.system.errors import DrywarpError


class Tolerance(NamedTuple):
    relative: float = 0
    absolute: float = 0


class Mismatch(NamedTuple):
    wrong: int
    first: str  # such as "c[3, 5] is 1.5, and should be 2.5"
    largest: float | None  # difference, among finite values


class Comparison:
    """Made before the launch, so that a pair that cannot be compared does not cost a run."""

    def __init__(self, name: str, actual: NDArray[Any], expected: NDArray[Any]) -> None:
        if actual.size != expected.size or not actual.size:
            raise DrywarpError(
                f"{name} has {actual.size:,} items, and is compared with {expected.size:,}",
                hint="give both the same size, above 0",
            )
        if _is_opaque(actual) or _is_opaque(expected):
            if actual.itemsize != expected.itemsize:
                raise DrywarpError(
                    f"{name} holds {actual.dtype}, which cannot be compared with {expected.dtype}",
                    hint="give the file a type, as in bf16=FILE.npy",
                )
            known = expected.dtype if _is_opaque(actual) else actual.dtype
            actual, expected = actual.view(known), expected.view(known)
        self.name, self.size = name, actual.size
        self._actual, self._expected = actual, expected.reshape(actual.shape)

    def mismatch(self, tolerance: Tolerance) -> Mismatch | None:
        """NaN agrees with NaN. Structs and untyped bytes must be equal."""
        actual, expected = self._actual, self._expected
        wrong, largest = (
            (actual != expected, None) if _is_opaque(actual) else _differing(actual, expected, tolerance)
        )
        if not wrong.any():
            return None
        index = np.unravel_index(np.argmax(wrong), actual.shape)
        place = f"{self.name}[{', '.join(map(str, index))}]"
        first = f"{place} is {actual[index]!s}, and should be {expected[index]!s}"
        return Mismatch(int(wrong.sum()), first, largest)


def _is_opaque(array: NDArray[Any]) -> bool:
    return issubclass(array.dtype.type, np.flexible)


def _differing(
    actual: NDArray[Any], expected: NDArray[Any], tolerance: Tolerance
) -> tuple[NDArray[np.bool_], float | None]:
    wide = np.complex128 if "c" in (actual.dtype.kind, expected.dtype.kind) else np.float64
    with np.errstate(all="ignore"):
        got, wanted = actual.astype(wide), expected.astype(wide)
        difference = np.abs(got - wanted)
        if actual.dtype.kind in "iu" and expected.dtype.kind in "iu":  # a double has too few bits for them
            same = actual == expected
            difference[~same] = np.abs(actual[~same].astype(object) - expected[~same].astype(object))
        else:
            same = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
        finite = np.isfinite(difference)
        wrong = ~same & ~(finite & (difference <= tolerance.absolute + tolerance.relative * np.abs(wanted)))
    return wrong, float(difference[wrong & finite].max()) if (wrong & finite).any() else None
