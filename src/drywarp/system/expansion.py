"""How far one file may unpack, with all that is nested in it."""

from typing import Final

FREE_EXPANSION: Final = 1 << 30
EXPANSION_RATIO: Final = 200
COST_OF_A_MEMBER: Final = 16 << 10  # empty members take time too, and an archive can hold millions
COST_OF_A_NESTED_MEMBER: Final = 128 << 10  # of a zip file in an archive, which is slow to open and rare


class ExpansionError(Exception):
    """The message says how far the file may unpack, but not which file it is."""


class Allowance:
    def __init__(self, packed_size: int) -> None:
        self._limit, self._spent = FREE_EXPANSION, 0
        self.extend(packed_size)

    def extend(self, packed_size: int) -> None:
        """For a further file that belongs to the first, as the members of a thin archive do."""
        self._limit += EXPANSION_RATIO * packed_size

    def spend(self, size: int = 0) -> None:
        """For one member. Call it before unpacking, if the format states the size and it is held to that."""
        self._spent += max(size, COST_OF_A_MEMBER)
        if self._spent > self._limit:
            raise ExpansionError(
                f"it unpacks to more than {self._limit:,} bytes, which is the limit for a file of its size"
            )
