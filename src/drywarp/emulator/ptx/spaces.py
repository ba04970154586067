"""Where the state spaces lie among generic addresses. Global and constant addresses are generic as they are."""

from typing import Final

# Above every address of the host, whose pointers a kernel may be given.
SHARED_WINDOW: Final = 1 << 56
LOCAL_WINDOW: Final = 2 << 56
FUNCTION_WINDOW: Final = 3 << 56
WINDOW_SIZE: Final = 1 << 32

# How an instruction forms its address. A FRAME address counts from the running function's frame.
GLOBAL, SHARED, LOCAL, GENERIC, FRAME = range(5)
