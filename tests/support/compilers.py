"""Compiles HIP and OpenCL C with the pip toolchain."""

from pathlib import Path

from tests.support.kernels import ZIG, build, run

_HEADERS = Path(__file__).parent.parent / "emulator" / "kernels"


def compile_hip(source, folder, *flags, arch="gfx942"):
    """A linked code object, with names for its arguments. Its assembly and object file stay beside it."""
    device = ("-x", "hip", f"--offload-arch={arch}", "--cuda-device-only", "-nogpulib", "-nogpuinc")
    options = ("-std=c++20", "-O2", "-fno-discard-value-names", f"-I{_HEADERS}", *flags)
    assembly = run(*ZIG, "clang", *device, *options, "-S", source, "-o", "-")
    return build(folder / f"{source.stem}.hsaco", assembly, arch)


def compile_opencl(text, folder, *flags, arch="gfx942"):
    """An unlinked object."""
    source, output = folder / "kernels.cl", folder / "kernels.o"
    source.write_text(text)
    device = ("--target=amdgcn-amd-amdhsa", f"-mcpu={arch}", "-x", "cl", "-cl-std=CL2.0", "-cl-no-stdinc")
    run(*ZIG, "clang", *device, "-nogpulib", "-w", "-O2", *flags, "-c", source, "-o", output)
    return output
