"""The third-party packages that the corpus and the benchmarks use. They are downloaded, never committed."""

import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent.parent / ".corpus"
VERSIONS = {"jax-rocm7-plugin": "0.10.2", "jax-rocm7-pjrt": "0.12.0", "amd-aiter": "0.1.7.post2.dev18"}
# Only their headers and runtimes are used. That Triton has the headers of HIP 6.
SOURCE_VERSIONS = {"nvidia-cutlass": "4.2.0.0", "nvidia-cuda-runtime-cu12": "12.9.79", "triton": "3.3.1"}


def wheel(package: str) -> Path:
    version = (VERSIONS | SOURCE_VERSIONS)[package]
    pattern = f"{package.replace('-', '_')}-{version}-*.whl"
    if not any(FOLDER.glob(pattern)):
        # The same wheel on every Python, so that the figures are the same too.
        exactly = [
            "--no-deps",
            "--only-binary=:all:",
            "--python-version=3.11",
            f"{package}=={version}",
        ]
        subprocess.run(
            [sys.executable, "-m", "pip", "download", "--quiet", "--dest", FOLDER, *exactly], check=True
        )
    return next(FOLDER.glob(pattern))
