"""Makes the CUDA toolkit of NVIDIA's wheels link as a full one does."""

from collections.abc import Sequence
from pathlib import Path


def link_folders(runtimes: Sequence[Path], scratch: Path) -> list[Path]:
    """For LIBRARY_PATH. nvcc does not tell the linker of the wheels' libraries, and they lack libcudart.so."""
    versioned = [library for folder in runtimes[:1] for library in sorted(folder.glob("libcudart.so.*"))]
    if not versioned or versioned[0].with_name("libcudart.so").exists():
        return list(runtimes)
    scratch.mkdir(parents=True, exist_ok=True)
    (scratch / "libcudart.so").unlink(missing_ok=True)
    (scratch / "libcudart.so").symlink_to(versioned[0])
    return [*runtimes, scratch]
