"""One of several equal parts of a piece of work."""

import re
from typing import Final, NamedTuple, Self


class Shard(NamedTuple):
    number: int  # from 1
    total: int

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise ValueError("write it as I/N, with I from 1 to N")
        return cls(int(match[1]), int(match[2]))

    def takes(self, position: int) -> bool:
        return position % self.total == self.number - 1


WHOLE: Final = Shard(1, 1)
