"""Builds whole HIP and CUDA programs, once for all of a test run's processes."""

import contextlib
import importlib.util
import json
from pathlib import Path

from drywarp.runtime.native.find import stand_ins
from drywarp.system.folders import exclusive
from tests.support.command import EXIT_CODES, drywarp
from tests.support.kernels import run
from tests.support.tools import PIP_CUDA, hip_flags, lacking, tool

SOURCES = Path(__file__).parent.parent / "runtime" / "programs"
PTX_90 = ("-gencode", "arch=compute_90,code=compute_90")


def hip_command(*archs):
    flags = [f"--offload-arch={arch}" for arch in archs or ["gfx942"]]
    return [
        tool("clang++-22"),
        "-xhip",
        *hip_flags(),
        *flags,
        "-std=c++17",
        "-w",
        "-O1",
        "-gline-tables-only",
    ]


def hip_7_command():
    """Triton's wheel has the headers. It links with the stand-in, since no registry has the real library."""
    triton = Path((importlib.util.find_spec("triton") or lacking("triton")).origin).parent
    return [*hip_command(), f"-I{triton}/backends/amd/include", f"-L{stand_ins()}", "-l:libamdhip64.so.7"]


class Programs:
    def __init__(self, folder):
        self.folder = folder

    def build(self, name, command, *arguments):
        """A name in `arguments` that is that of a file in `SOURCES` stands for it."""
        output = self.folder / name
        words = [SOURCES / each if (SOURCES / str(each)).is_file() else each for each in arguments]
        with exclusive(self.folder / f"{name}.lock"):
            if not output.exists():
                run(*command, *words, "-o", output)
        return output

    def cuda_command(self, *flags):
        """NVIDIA's wheels lack the link libcudart.so, which `-cudart shared` wants."""
        with contextlib.suppress(FileExistsError):
            (self.folder / "libcudart.so").symlink_to(PIP_CUDA / "lib/libcudart.so.13")
        folders = (f"-L{self.folder}", f"-L{PIP_CUDA}/lib")
        return [tool("nvcc"), *(flags or PTX_90), "-lineinfo", "-w", "-cudart", "shared", *folders]

    def of(self, source, api):
        if api == "cuda":
            return self.build(f"{source}-cuda", self.cuda_command(), f"{source}.cu")
        return self.build(f"{source}-hip", hip_command(), f"{source}.cu", "-lamdhip64")


class Run(dict):
    """The JSON of `drywarp run`, whose status must agree with its exit code."""

    def __init__(self, *program, options=(), **more):
        done = drywarp("run", "--json", *options, "--", *program, **more)
        super().__init__(json.loads(done.stdout))
        assert done.returncode == EXIT_CODES[self["status"]], done.stderr
        self.status, self.output = self["status"], done.stderr
        self.kinds = [finding["kind"] for finding in self["findings"]]
        self.unchecked = "\n".join(self.get("coverage", {}).get("unchecked", ()))

    def assert_clean(self):
        assert (self.status, self["findings"], self["program_exit"]) == ("passed", [], 0), (self.output, self)
