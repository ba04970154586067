"""HIP and CUDA programs, built by the real compilers."""

from tests.support.kernels import run
from tests.support.tools import hip_flags, tool

REVERSE = """
__global__ void NAME(float *x) {
  __shared__ float tile[64];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = tile[63 - threadIdx.x];
}
"""


def source(folder, name, suffix):
    path = folder / f"{name}{suffix}"
    path.write_text(REVERSE.replace("NAME", name))
    return path


def hip(output, *arguments, archs=("gfx942",), **options):
    flags = [f"--offload-arch={arch}" for arch in archs]
    run(tool("clang++-22"), *hip_flags(), "-O2", "-fPIC", *flags, *arguments, "-o", output, **options)
    return output


def nvcc(output, *arguments):
    run(tool("nvcc"), *arguments, "-o", output)
    return output
