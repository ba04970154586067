"""`${NAME}` in the manifest's strings."""

import re
from collections.abc import Iterator, Mapping
from typing import Final, TypeVar

import msgspec

from drywarp.manifest.steps import Step
from drywarp.system.errors import DrywarpError, nearest

_REFERENCE: Final = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")
_MENTION: Final = re.compile(r"\$\{?([A-Za-z_]\w*)")
_LEFT_AS_WRITTEN: Final = ("run", "emulate", "env")  # the shell expands the first two
LONGEST_EXPANSION: Final = 1 << 20  # variables that each repeat the last grow without end
T = TypeVar("T")


class UnknownVariableError(DrywarpError):
    def __init__(self, name: str, env: Mapping[str, str]) -> None:
        close = nearest(name, env)
        hint = (
            f'did you mean "{close}"?' if close else f"set it, or write $${{{name}}} to mean that text itself"
        )
        super().__init__(f"${{{name}}} is not set", hint=hint)
        self.name = name


def expand(text: str, env: Mapping[str, str]) -> str:
    added = 0

    def value(match: re.Match[str]) -> str:
        nonlocal added
        if match[1]:
            return match[0][1:]
        if match[2] not in env:
            raise UnknownVariableError(match[2], env)
        if (added := added + len(env[match[2]])) > LONGEST_EXPANSION:
            message = (
                f"{match[0]} makes a string grow by more than the limit of {LONGEST_EXPANSION >> 20} MiB"
            )
            raise DrywarpError(message, hint="look for variables that repeat one another")
        return env[match[2]]

    return _REFERENCE.sub(value, text)


def expand_all(value: T, env: Mapping[str, str]) -> T:
    """The same value, with every string in it expanded."""
    result: object = value
    if isinstance(value, str):
        result = expand(value, env)
    elif isinstance(value, tuple):
        result = tuple(expand_all(item, env) for item in value)
    elif isinstance(value, Mapping):
        result = {key: expand_all(item, env) for key, item in value.items()}
    elif isinstance(value, msgspec.Struct):
        fields = (name for name in value.__struct_fields__ if name not in _LEFT_AS_WRITTEN)
        result = msgspec.structs.replace(
            value, **{name: expand_all(getattr(value, name), env) for name in fields}
        )
    return result  # type: ignore[return-value]


def strings(value: object) -> Iterator[str]:
    """Every string in a step, a table or a tuple of them."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, tuple | Mapping | msgspec.Struct):
        if isinstance(value, msgspec.Struct):
            value = msgspec.structs.astuple(value)
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from strings(item)


def mentioned(*values: Step | Mapping[str, str]) -> set[str]:
    """The variables that these name, as `$NAME` or `${NAME}`."""
    return {name for text in strings(values) for name in _MENTION.findall(text)}


def expand_known(text: str, env: Mapping[str, str]) -> str:
    """Roughly what a shell would make of the variables in a command."""
    return re.sub(r"\$\{?([A-Za-z_]\w*)\}?", lambda match: env.get(match[1], match[0]), text)
