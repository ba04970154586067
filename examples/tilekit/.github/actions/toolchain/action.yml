name: toolchain
description: Installs compilers for the CPU, CUDA and HIP on Debian 12, with neither a CUDA toolkit nor ROCm.

runs:
  using: composite
  steps:
    - shell: bash
      run: |
        apt-get update --quiet
        apt-get install --yes --quiet --no-install-recommends \
          g++ cmake ninja-build ccache libgtest-dev librapidcheck-dev libsimde-dev \
          clang-22 clang-tools-22 lld-22 libamdhip64-dev
        python3 -m pip install --quiet 'nvidia-cuda-'{nvcc,runtime,cccl}'==13.*'
