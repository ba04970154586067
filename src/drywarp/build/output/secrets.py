"""Keeps the values of secret variables out of logs and reports."""

import os
import re
from collections.abc import Collection, Mapping
from enum import Enum
from typing import Final, TypeVar

import msgspec

MASK: Final = "***"
_SECRET_WORD: Final = (
    r"(?:^|_)(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|(?:API|ACCESS|PRIVATE|SECRET)_?KEY)"
)
_SECRET_NAME: Final = re.compile(
    rf"{_SECRET_WORD}(?:$|_(?!(?:FILE|PATH|DIR|URL|COUNT|LEN|LENGTH|LIMIT|SIZE)$))", re.IGNORECASE
)
_URL_PASSWORD: Final = re.compile(r"://[^\s/:@]*:([^\s/@]+)@")
_SHORTEST_GUESS: Final = 6  # so that USE_TOKEN=true does not blank out every "true"
T = TypeVar("T")


def secret_names(env: Mapping[str, str], declared: Collection[str]) -> set[str]:
    """The declared variables, and those whose names say that they are secret."""
    return {
        name
        for name, value in env.items()
        if name in declared or (_SECRET_NAME.search(name) and len(value) >= _SHORTEST_GUESS)
    }


def credential_names(env: Mapping[str, str], declared: Collection[str]) -> set[str]:
    """The secrets that are surely no setting of a build, as TOKEN_FORMAT may be."""
    return {
        name
        for name in secret_names(env, declared)
        if name in declared or re.search(f"{_SECRET_WORD}$", name, re.IGNORECASE)
    }


def secret_values(env: Mapping[str, str], declared: Collection[str]) -> set[str]:
    """Line by line, as a log is masked. Lines such as the braces of a JSON key say nothing."""
    values = [env[name].strip().splitlines() for name in secret_names(env, declared)]
    plain = {
        line.strip() for lines in values for line in lines if len(lines) == 1 or len(line.strip()) > len(MASK)
    }
    in_urls = (password for value in env.values() for password in _URL_PASSWORD.findall(value))
    plain.update(password for password in in_urls if len(password) >= _SHORTEST_GUESS)
    return plain | {value.replace("'", "'\\''") for value in plain}  # as `set -x` quotes it


class Masker:
    def __init__(self, values: Collection[str]) -> None:
        self._values = sorted(values, key=len, reverse=True)  # one may hold another
        self._encoded = [os.fsencode(value) for value in self._values]
        self.longest = max(map(len, self._encoded), default=0)

    def data(self, data: bytes) -> bytes:
        for value in self._encoded:
            data = data.replace(value, MASK.encode())
        return data

    def text(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, MASK)
        return text

    def record(self, value: T) -> T:
        """The same record, with its free text masked."""
        result: object = value
        if isinstance(value, str) and not isinstance(value, Enum):
            result = self.text(value)
        elif isinstance(value, tuple) and self._values:
            result = tuple(map(self.record, value))
        elif isinstance(value, msgspec.Struct) and self._values:
            fields = {
                name: self.record(getattr(value, name)) for name in value.__struct_fields__ if name != "id"
            }
            result = msgspec.structs.replace(value, **fields)
        return result  # type: ignore[return-value]
