"""Arguments as the command line spells them: `a.npy`, `f32[64,64]=random`, `n=i32=5`."""

import math
import re
from pathlib import Path
from tokenize import TokenError
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from drywarp.api.arguments import Shared
from drywarp.system.errors import DrywarpError, did_you_mean

_SMALL_FLOATS: Final = {
    "bf16": "bfloat16",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
    "f8e4m3fnuz": "float8_e4m3fnuz",
    "f8e5m2fnuz": "float8_e5m2fnuz",
}
_TYPES: Final = {
    **{f"{kind}{bits}": f"{kind}{bits // 8}" for kind in "iu" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **_SMALL_FLOATS,
    "bool": "bool",
}
_FORMS: Final = "write it as FILE.npy, f32[1024]=random, i32=5 or null, with NAME= in front if you like"
_FILLS: Final = "fill it with zeros, ones, range, random, random:LOW:HIGH, or numbers with commas between"
_TYPED: Final = re.compile(r"(\w+)(?:\[([^\]]*)\])?(?:=(.*))?", re.DOTALL)
_NAMED: Final = re.compile(r"([A-Za-z_][\w.$]*)=(.*)", re.DOTALL)
_LIKE_A_TYPE: Final = re.compile(r"(?:[iuf]|bf|fp|u?int|float)\d+")
_RANDOM_INTEGERS: Final = (0, 100)


def split_name(text: str) -> tuple[str | None, str]:
    """The name in front of a value, if it has one."""
    named = _NAMED.fullmatch(text)
    if not named or named[1] in _TYPES or (text.endswith(".npy") and Path(text).is_file()):
        return None, text
    return named[1], named[2]


def parse_value(text: str, seed: tuple[int, ...]) -> Any:
    """What `Kernel.launch` takes. Arrays are new ones, so a kernel never changes a file."""
    try:
        return _value(text.strip(), seed)
    except (ValueError, OverflowError) as error:
        raise DrywarpError(f'"{text}" is no argument: {error}', hint=_FORMS) from None
    except MemoryError:
        raise DrywarpError(f'"{text}" does not fit into memory', hint="make it smaller") from None


def _value(text: str, seed: tuple[int, ...]) -> Any:
    typed = _TYPED.fullmatch(text)
    kind, sizes, content = typed.groups() if typed else ("", None, None)
    if text.lower() in ("null", "none"):
        return None
    if kind == "local" and sizes and content is None:
        return Shared(math.prod(_shape(sizes)))
    if kind in _TYPES and content and content.endswith(".npy") and sizes is None:
        return _converted(_load(content), _dtype(kind))
    if kind in _TYPES and sizes is not None:
        return _array(_dtype(kind), _shape(sizes), "zeros" if content is None else content, seed)
    if kind in _TYPES and content:
        numbers = _numbers(content, _dtype(kind))
        return numbers[0] if len(numbers) == 1 else np.void(numbers.tobytes())  # a vector, or a struct
    if text.lower().endswith(".npy") or (not typed and Path(text).is_file()):
        return _load(text)
    if sizes is not None or (content and _LIKE_A_TYPE.fullmatch(kind)):
        raise DrywarpError(f'"{text}" has the unknown type "{kind}"', hint=type_hint(kind))
    return _number(text)


def type_hint(name: str) -> str:
    return did_you_mean(re.sub(r"^(u)int|^(i)nt|^(f)(?:loat|p)", r"\1\2\3", name), _TYPES)


def looks_like_a_type(name: str) -> bool:
    return bool(_LIKE_A_TYPE.fullmatch(name))


def _dtype(kind: str) -> np.dtype[Any]:
    if kind not in _SMALL_FLOATS:
        return np.dtype(_TYPES[kind])
    import ml_dtypes  # slow to import

    small: np.dtype[Any] = np.dtype(getattr(ml_dtypes, _TYPES[kind]))
    return small


def _shape(text: str) -> tuple[int, ...]:
    sizes = [size.strip() for size in re.split("[,x]", text)]
    if not all(size.isdecimal() for size in sizes):
        raise ValueError("its sizes must be whole numbers")
    return tuple(map(int, sizes))


def _array(dtype: np.dtype[Any], shape: tuple[int, ...], fill: str, seed: tuple[int, ...]) -> NDArray[Any]:
    word, *bounds = fill.split(":")
    if word == "random" and len(bounds) in (0, 2):
        return _random(dtype, shape, list(map(_number, bounds)), np.random.default_rng(seed))
    if fill == "zeros":
        return np.zeros(shape, dtype)
    if fill == "range":
        return np.arange(math.prod(shape)).astype(dtype).reshape(shape)
    try:
        numbers = _numbers("1" if fill == "ones" else fill, dtype)
    except ValueError as error:
        raise DrywarpError(f'an array cannot be filled with "{fill}": {error}', hint=_FILLS) from None
    if len(numbers) not in (1, math.prod(shape)):
        raise ValueError(f"it has {len(numbers)} numbers for {math.prod(shape):,} items")
    return numbers.reshape(shape) if len(numbers) > 1 else np.full(shape, numbers[0], dtype)


def _random(
    dtype: np.dtype[Any], shape: tuple[int, ...], bounds: list[Any], generator: np.random.Generator
) -> NDArray[Any]:
    if dtype.kind in "iub":
        low, high = bounds or ((0, 2) if dtype.kind == "b" else _RANDOM_INTEGERS)
        return generator.integers(low, high, shape, dtype)
    low, high = bounds or (0, 1)
    return generator.uniform(low, high, shape).astype(dtype)


def _number(text: str) -> int | float:
    text = {"true": "1", "false": "0"}.get(text.strip().lower(), text)
    for read in (int, lambda text: int(text, 0), float):
        try:
            return read(text)
        except ValueError:
            continue
    raise ValueError(f'"{text}" is not a number')


def _numbers(text: str, dtype: np.dtype[Any]) -> NDArray[Any]:
    numbers = list(map(_number, text.split(",")))
    if dtype.kind in "iu" and not all(isinstance(number, int) for number in numbers):
        raise ValueError(f"{dtype} holds only whole numbers")
    return _converted(np.array(numbers, dtype if dtype.kind in "iu" else np.float64), dtype)


def _converted(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    if array.dtype.kind == "V":  # as NumPy saves bf16 and fp8
        if array.itemsize != dtype.itemsize:
            raise ValueError(
                f"its items have {array.itemsize} bytes, and those of {dtype} have {dtype.itemsize}"
            )
        return array.view(dtype)
    with np.errstate(all="ignore"):
        converted = array.astype(dtype)
        kept = converted == array if dtype.kind in "iub" else np.isfinite(converted) | ~np.isfinite(array)
    if not kept.all():
        raise ValueError(f"{dtype} cannot hold {array[~kept][0]}")
    return converted


def _load(path: str) -> NDArray[Any]:
    try:
        with Path(path).open("rb") as file:
            array: NDArray[Any] = np.lib.format.read_array(file, allow_pickle=False)
    except OSError as error:
        raise DrywarpError(f"cannot read {path}: {error.strerror or error}", hint="check the path") from None
    except (ValueError, EOFError, SyntaxError, TokenError) as error:
        raise DrywarpError(f"{path} is not an array: {error}", hint="write it with numpy.save") from None
    return np.array(array, array.dtype.newbyteorder("="), order="C", copy=None)
