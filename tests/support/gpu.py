"""Launches PTX through libcuda, in a process of its own, so that a fault ends with it and a tool can wrap it."""

import ctypes
import pickle
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

_CAPABILITY = (75, 76)  # the attributes for its major and minor numbers


class Job(NamedTuple):
    kernel: str
    arrays: list  # of bytes: one for each parameter
    grid: int = 1
    block: int = 32


def on_gpu(ptx, jobs, folder, *wrapper):
    """The finished process, the GPU's architecture, and each job's arrays afterwards. The last two may be None."""
    request = folder / "jobs.pickle"
    request.write_bytes(pickle.dumps((ptx, list(map(tuple, jobs)))))
    (answer := folder / "jobs.pickle.answer").unlink(missing_ok=True)
    command = [*wrapper, sys.executable, "-P", __file__, request]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=900)
    return done, *(pickle.loads(answer.read_bytes()) if answer.exists() else (None, None))


class _Driver:
    def __init__(self):
        self._library = ctypes.CDLL("libcuda.so.1")
        self.call("cuInit", 0)
        self._device = self.made("cuDeviceGet", ctypes.c_int, 0)
        self.call("cuCtxSetCurrent", self.made("cuDevicePrimaryCtxRetain", ctypes.c_void_p, self._device))

    def call(self, name, *arguments):
        if code := getattr(self._library, name)(*arguments):
            sys.exit(f"{name} returned {code}")

    def made(self, name, kind, *arguments):
        result = kind()
        self.call(name, ctypes.byref(result), *arguments)
        return result

    def architecture(self):
        major, minor = (
            self.made("cuDeviceGetAttribute", ctypes.c_int, n, self._device).value for n in _CAPABILITY
        )
        return 10 * major + minor

    def launch(self, module, job):
        function = self.made("cuModuleGetFunction", ctypes.c_void_p, module, job.kernel.encode())
        sizes = [ctypes.c_size_t(len(each)) for each in job.arrays]
        pointers = [self.made("cuMemAlloc_v2", ctypes.c_uint64, size) for size in sizes]
        for each in zip(pointers, job.arrays, sizes, strict=True):
            self.call("cuMemcpyHtoD_v2", *each)
        parameters = (ctypes.c_void_p * len(pointers))(*map(ctypes.addressof, pointers))
        self.call("cuLaunchKernel", function, job.grid, 1, 1, job.block, 1, 1, 0, None, parameters, None)
        results = [ctypes.create_string_buffer(size.value) for size in sizes]
        for result, pointer, size in zip(results, pointers, sizes, strict=True):
            self.call("cuMemcpyDtoH_v2", result, pointer, size)
            self.call("cuMemFree_v2", pointer)
        return [result.raw for result in results]


if __name__ == "__main__":
    driver, (text, jobs) = _Driver(), pickle.loads(Path(sys.argv[1]).read_bytes())
    loaded = jobs and driver.made("cuModuleLoadData", ctypes.c_void_p, text.encode())
    arrays = [driver.launch(loaded, Job(*job)) for job in jobs]
    Path(f"{sys.argv[1]}.answer").write_bytes(pickle.dumps((driver.architecture(), arrays)))
