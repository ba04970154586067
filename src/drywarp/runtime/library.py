"""One release of one runtime, as its programs see it. scripts/survey_runtimes.py writes the files in abi/."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Final, TypeAlias

import msgspec

from drywarp.toolchain.archs import Vendor

Value: TypeAlias = int | bytes | tuple[int, ...]

_FOLDER: Final = Path(__file__).with_name("abi")
# These were surveyed from their headers alone. A release that numbers its errors alike lends its words.
_WORDS_FROM: Final = {"libamdhip64.so.7": "libamdhip64.so.6", "libcuda.so.1": "libcudart.so.13"}


class Layout(msgspec.Struct, frozen=True):
    size: int
    fields: dict[str, tuple[int, int]]  # the offset, and the size of one item

    def pack(self, values: Mapping[str, Value]) -> bytes:
        """Fields with no value are zero, and values with no field are left out."""
        packed = bytearray(self.size)
        for name in self.fields.keys() & values.keys():
            (offset, size), value = self.fields[name], values[name]
            if not isinstance(value, bytes):
                items = value if isinstance(value, tuple) else (value,)
                value = b"".join((item % 256**size).to_bytes(size, "little") for item in items)
            packed[offset : offset + len(value)] = value
        return bytes(packed)


class Library(msgspec.Struct, kw_only=True):
    soname: str = ""
    version: int
    structs: dict[str, Layout]
    attributes: dict[str, int]
    memory_types: dict[str, int]
    error_names: dict[int, str]
    error_strings: dict[int, str]

    @property
    def is_hip(self) -> bool:
        return self.soname.startswith("libamdhip64")

    @property
    def is_driver(self) -> bool:
        return self.soname == "libcuda.so.1"

    @property
    def vendor(self) -> Vendor:
        return Vendor.AMD if self.is_hip else Vendor.NVIDIA

    @property
    def forgets_errors(self) -> bool:
        """Before HIP 7, the last error is that of the last call, even if that succeeded."""
        return self.soname in ("libamdhip64.so.5", "libamdhip64.so.6")

    def error_string(self, code: int) -> str | None:
        strings = self.error_strings or library(_WORDS_FROM[self.soname]).error_strings
        return strings.get(code, self.error_names[code]) if code in self.error_names else None


@functools.cache
def library(soname: str) -> Library:
    surveyed = msgspec.json.decode((_FOLDER / f"{soname}.json").read_bytes(), type=Library)
    surveyed.soname = soname
    return surveyed
