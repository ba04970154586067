"""The GPUs that PTX runs on."""

from typing import Final, NamedTuple


class Gpu(NamedTuple):
    """The figures after the first are those of "Compute Capabilities" in the CUDA Programming Guide."""

    processors: int
    shared: int  # the most that one block can have
    threads: int  # that one processor holds
    blocks: int


GPUS: Final = {
    "sm_75": Gpu(40, 64 << 10, 1024, 16),  # T4
    "sm_80": Gpu(108, 163 << 10, 2048, 32),  # A100
    "sm_86": Gpu(72, 99 << 10, 1536, 16),  # A10
    "sm_87": Gpu(16, 163 << 10, 1536, 16),  # Jetson AGX Orin
    "sm_89": Gpu(58, 99 << 10, 1536, 24),  # L4
    "sm_90": Gpu(132, 227 << 10, 2048, 32),  # H100
}
LARGEST_BLOCK: Final = 1024
