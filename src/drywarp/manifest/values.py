"""Values that people write in more than one way. Each reader raises ValueError with what it expected."""

import re
from datetime import date
from decimal import Decimal
from typing import Annotated, Final

_SECONDS: Final = {"": 1, "s": 1, "m": 60, "h": 3600}
_DURATION_PART: Final = r"(\d+(?:\.\d+)?)\s*(?:(s)(?:ecs?|econds?)?|(m)(?:in(?:ute)?s?)?|(h)(?:ours?)?|$)\s*"
_VERSION_CLAUSE: Final = re.compile(r"\s*(>=|<=|==|!=|>|<|=|)\s*v?(\d+(?:\.\d+)*)(?:\.\*)?\s*")


def _scalar(value: object) -> str:
    if not isinstance(value, str | int | Decimal) or "\0" in str(value):
        raise ValueError("a string or a number")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _option(value: object) -> str:
    if isinstance(value, list):
        return ";".join(map(_option, value))
    return ("ON" if value else "OFF") if isinstance(value, bool) else _scalar(value)


def parse_duration(value: object) -> float:
    text = str(value).strip().lower()
    parts = re.findall(_DURATION_PART, text) if re.fullmatch(f"(?:{_DURATION_PART})+", text) else []
    seconds = sum(float(number) * _SECONDS["".join(unit)] for number, *unit in parts)
    if seconds <= 0:
        raise ValueError('a number of seconds above 0, or a time such as "90s", "10m" or "1h30m"')
    return seconds


def _minutes(value: object) -> float:
    text = str(value).strip()
    try:
        return float(text) if re.fullmatch(r"\d+(\.\d+)?", text) else parse_duration(text) / 60
    except ValueError:
        raise ValueError('a number of minutes, or a time such as "1h30m"') from None


def _day(value: object) -> date:
    try:
        return date.fromisoformat(re.split("[ T]", str(value).strip())[0])
    except ValueError:
        raise ValueError("a date such as 2030-01-31") from None


def _shards(value: object) -> int:
    if not re.fullmatch("[1-9][0-9]{0,2}", str(value)):
        raise ValueError("a whole number from 1 to 999")
    return int(str(value))


def _count(value: object) -> int:
    if not re.fullmatch("[0-9]+", str(value)):
        raise ValueError("a whole number, 0 or more")
    return int(str(value))


def _words(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list) else [value]
    return tuple(word for item in items for word in re.findall(r"[^\s,;]+", _scalar(item)))


def _extent(value: object) -> tuple[int, ...]:
    sizes = _words(value)
    if not 1 <= len(sizes) <= 3 or not all(re.fullmatch("[1-9][0-9]*", size) for size in sizes):
        raise ValueError("one to three whole numbers above 0")
    return tuple(map(int, sizes))


def _groups(value: object) -> tuple[tuple[str, ...], ...]:
    nested = isinstance(value, list) and any(isinstance(item, list) for item in value)
    return tuple(map(_words, value if nested and isinstance(value, list) else [value]))


def _regex(value: object) -> str:
    text = _scalar(value)
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"a regular expression ({error})") from error
    return text


def version_clauses(text: str) -> list[tuple[str, tuple[int, ...]]]:
    """Splits ">=3.24, <4" into operators and versions. "*" has none: any version will do."""
    if text.strip() in ("", "*"):
        return []
    matches = [_VERSION_CLAUSE.fullmatch(clause) for clause in text.split(",")]
    if not all(matches):
        raise ValueError('a range of versions such as ">=3.24" or ">=12, <14", or "*"')
    return [(match[1], tuple(map(int, match[2].split(".")))) for match in matches if match]


def _versions(value: object) -> str:
    version_clauses(text := _scalar(value))
    return text


Scalar = Annotated[str, _scalar]
Option = Annotated[str, _option]  # true is ON, and a list is joined as CMake likes it
Seconds = Annotated[float, parse_duration]
Minutes = Annotated[float, _minutes]
Day = Annotated[date, _day]
Count = Annotated[int, _count]
Shards = Annotated[int, _shards]
Words = Annotated[tuple[str, ...], _words]  # also "a;b" and "a, b"
Extent = Annotated[tuple[int, ...], _extent]
Groups = Annotated[tuple[tuple[str, ...], ...], _groups]  # a flat list is one group
Regex = Annotated[str, _regex]
Versions = Annotated[str, _versions]
