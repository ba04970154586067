"""How each backend spells its architectures, and whether this machine has a device for it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from drywarp.manifest.records import Backend
from drywarp.system.errors import DrywarpError
from drywarp.toolchain.archs import Vendor, parse_arch

_VENDORS: Final = {Backend.HIP: Vendor.AMD, Backend.CUDA: Vendor.NVIDIA}
_SYCL_TARGET: Final = re.compile(r"(spir|spirv|nvptx|amdgcn|native_cpu|(intel|nvidia|amd)_gpu_)[\w-]*")
_INTEL_DEVICE: Final = re.compile(r"pvc|dg[12]\w*|(acm|bmg|mtl|arl|lnl|ptl|adl|rpl)_\w+|tgllp")
_INTEL_PCI_VENDOR: Final = "0x8086"


def canonical_arch(backend: Backend, text: str) -> str:
    """gfx942 for GFX942, sm_90 for 90. For SYCL, the name that -fsycl-targets takes."""
    if backend is Backend.SYCL:
        return _sycl_target(text.lower())
    arch = parse_arch(text)
    if arch.vendor is not _VENDORS[backend]:
        other = next(each for each, vendor in _VENDORS.items() if vendor is arch.vendor)
        raise DrywarpError(
            f"{arch} is not a {backend} architecture", hint=f'it goes with backend = "{other}"'
        )
    return str(arch)


def _sycl_target(name: str) -> str:
    if _SYCL_TARGET.fullmatch(name):
        return name
    if _INTEL_DEVICE.fullmatch(device := name.replace("-", "_")):
        return f"intel_gpu_{device}"
    try:
        arch = parse_arch(name)
    except DrywarpError:
        hint = "write it as for -fsycl-targets: spir64, intel_gpu_pvc, nvidia_gpu_sm_80"
        raise DrywarpError(f'"{name}" is not a SYCL target', hint=hint) from None
    return f"{arch.vendor.lower()}_gpu_{arch.name}"


def cmake_architectures(backend: Backend, archs: Sequence[str]) -> dict[str, str]:
    if backend is Backend.CUDA and archs:
        return {"CMAKE_CUDA_ARCHITECTURES": ";".join(arch.removeprefix("sm_") for arch in archs)}
    if backend is Backend.HIP and archs:  # the last two are for projects that compile C++ with hip::device
        return dict.fromkeys(("CMAKE_HIP_ARCHITECTURES", "GPU_TARGETS", "AMDGPU_TARGETS"), ";".join(archs))
    return {}


def sycl_flags(archs: Sequence[str]) -> str:
    """CMake has no SYCL language, so the targets go in the C++ flags."""
    return f"-fsycl -fsycl-targets={','.join(archs)}" if archs else "-fsycl"


def architecture_variables(backend: Backend, archs: Sequence[str]) -> dict[str, str]:
    """For builds that drywarp does not configure: nested CMake projects, hipcc and PyTorch extensions."""
    if backend is Backend.CUDA and archs:
        capabilities = (re.sub(r"sm_(\d+)(\d)", r"\1.\2", arch) for arch in archs)
        numbers = cmake_architectures(backend, archs)["CMAKE_CUDA_ARCHITECTURES"]
        return {"CUDAARCHS": numbers, "TORCH_CUDA_ARCH_LIST": ";".join(capabilities)}
    if backend is Backend.HIP and archs:
        return {"HCC_AMDGPU_TARGET": ",".join(archs), "PYTORCH_ROCM_ARCH": ";".join(archs)}
    return {}


def gpus_here() -> frozenset[Backend]:
    """The backends that have a device on this machine. A cpu target's GPU checks take any."""
    vendors = Path("/sys/class/drm").glob("render*/device/vendor")
    present = {
        Backend.HIP: Path("/dev/kfd").exists(),
        Backend.CUDA: Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists(),
        Backend.SYCL: any(vendor.read_text().strip() == _INTEL_PCI_VENDOR for vendor in vendors),
    }
    found = {backend for backend, there in present.items() if there}
    return frozenset({*found, Backend.CPU} if found else ())
