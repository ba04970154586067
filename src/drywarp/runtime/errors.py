"""How a call fails."""

from enum import IntEnum
from typing import Final

STATIC_RUNTIME: Final = (
    "it holds the static CUDA runtime, which cannot be replaced: relink it with `-cudart shared`"
    " (in CMake, set CMAKE_CUDA_RUNTIME_LIBRARY to Shared)"
)


class Code(IntEnum):
    """HIP and both of CUDA's interfaces agree on these numbers."""

    SUCCESS = 0
    INVALID_VALUE = 1
    OUT_OF_MEMORY = 2
    INVALID_CONFIGURATION = 9
    INVALID_PITCH = 12
    INVALID_SYMBOL = 13
    INVALID_DIRECTION = 21
    INVALID_FUNCTION = 98
    NO_DEVICE = 100
    INVALID_DEVICE = 101
    INVALID_IMAGE = 200
    NO_BINARY = 209
    UNSUPPORTED_LIMIT = 215
    FILE_NOT_FOUND = 301
    INVALID_HANDLE = 400
    NOT_FOUND = 500
    ASSERT = 710
    ALREADY_REGISTERED = 712
    NOT_REGISTERED = 713
    LAUNCH_FAILURE = 719
    COOPERATIVE_TOO_LARGE = 720
    NOT_SUPPORTED = 801


class CallError(Exception):
    """The real runtime would return this error too."""

    def __init__(self, code: Code = Code.INVALID_VALUE, reason: str = "") -> None:
        super().__init__(reason)
        self.code = code


class UnservedError(CallError):
    """A GPU would have done what was asked, or might have. The run is incomplete."""

    def __init__(self, reason: str, code: Code = Code.NOT_SUPPORTED) -> None:
        super().__init__(code, reason)


def require(condition: object, code: Code = Code.INVALID_VALUE) -> None:
    if not condition:
        raise CallError(code)
