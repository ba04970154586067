"""`init`, and then `check` with no edit between."""

import os
import shutil

import pytest

from drywarp.manifest.lock import read_lock
from tests.support.command import drywarp, drywarp_json
from tests.support.kernels import kernel
from tests.support.project import Report
from tests.support.repository import Repository
from tests.support.tools import PIP_CUDA, tool

TARGET = '.amdgcn_target "amdgcn-amd-amdhsa--gfx950"\n'
REVERSE = """
__global__ void reverse(int* data) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  data[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}
void launch(int* data) { reverse<<<1, 64>>>(data); }
"""
MAIN = """
#include <cuda_runtime_api.h>
void launch(int*);
int main() { void* data; cudaMalloc(&data, 256); launch((int*)data); return cudaDeviceSynchronize(); }
"""
CUDA_PROJECT = """
cmake_minimum_required(VERSION 3.19)
project(demo LANGUAGES NONE)
option(DEMO_CUDA "Build the kernels" OFF)
if(DEMO_CUDA)
  set(CMAKE_CUDA_COMPILER_WORKS ON)  # only to save the test time
  set(CMAKE_CUDA_ABI_COMPILED ON)
  enable_language(CUDA)
  add_library(demo STATIC reverse.cu)
  add_executable(demo_test main.cu)
  target_link_libraries(demo_test demo)
  enable_testing()
  add_test(NAME reverse COMMAND demo_test)
endif()
"""
without_rocm = pytest.mark.skipif(bool(shutil.which("hipcc")), reason="hipcc is installed")


def first_verdict(folder, files, **env):
    folder.write(files)
    env = {"XDG_CACHE_HOME": str(folder.root.parent / "cache"), **env}
    assert folder.json("init", env=env)["status"] == "passed"
    return Report(folder.json("check", env=env))


def test_a_cmake_project_shows_its_race_with_nvcc_from_pip(folder):
    tool("nvcc")
    files = {"CMakeLists.txt": CUDA_PROJECT, "reverse.cu": REVERSE, "main.cu": MAIN}
    report = first_verdict(folder, files, PATH=f"{PIP_CUDA}/bin:{os.environ['PATH']}")
    assert [site["line"] for site in report.only("shared-race")["sites"]] == [4, 5]
    assert (report["coverage"]["audited_kernels"], report.unchecked) == (1, "")


def test_assembly_shows_its_missing_wait(folder):
    body = kernel("k", "global_load_dword v1, v0, s[0:1] | v_mov_b32 v2, v1")
    report = first_verdict(folder, {"-it's $odd/k.s": TARGET + body, "-it's $odd/host.s": "movq %rax, %rbx"})
    finding = report.only("register-hazard")
    assert (finding["arch"], finding["sites"][0]["file"].rpartition("/")[2]) == ("gfx950", "k.s")


@without_rocm
def test_hip_kernels_need_no_rocm_and_can_then_be_launched(folder):
    report = first_verdict(
        folder, {"-k.hip": f"#include <hip/hip_runtime.h>\n{REVERSE.replace('64', '128')}"}
    )
    assert (report.status, report["coverage"]["kernels"]) == ("passed", 1)
    [binary] = folder.root.glob(".drywarp/out/**/*.o")
    launched = Report(drywarp_json("launch", binary, "reverse", "--grid=1", "--block=128", "i32[128]"))
    assert [site["line"] for site in launched.only("shared-race")["sites"]] == [5, 6]


@without_rocm
@pytest.mark.parametrize(("statement", "status"), [("*x = tanhf(*x)", "incomplete"), ("*x = y", "failed")])
def test_only_the_codes_own_error_fails_without_rocm(folder, statement, status):
    report = first_verdict(folder, {"k.hip": f"__global__ void k(float* x) {{ {statement}; }}"})
    assert report.status == status
    assert ("drywarp doctor" in str(report["notes"])) == (status == "incomplete")


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"k.py": "@triton.jit\ndef k(): pass"},
        {"CMakeLists.txt": "project(h NONE)\ninstall(FILES h.h DESTINATION include)", "h.h": ""},
    ],
    ids=["empty", "Triton with no test", "headers only"],
)
def test_nothing_to_check_is_no_pass(folder, files):
    assert first_verdict(folder, files).status == "incomplete"


def test_a_pinned_upstream_is_built_at_its_pin_with_its_patches(folder, tmp_path):
    body = kernel("k", "global_load_dword v1, v0, s[0:1] | s_nop 0 | v_mov_b32 v2, v1")
    upstream = Repository(tmp_path / "asm", {"k.s": TARGET + body})
    pinned = upstream.git("rev-parse", "HEAD")
    upstream.commit({"k.s": TARGET + body.replace("s_nop 0", "s_waitcnt vmcnt(0)")})
    patch = upstream.git("format-patch", "-1", "--stdout") + "\n"
    upstream.commit({"k.s": TARGET + body.replace("s_nop 0", "s_nop 1")})
    pins = f"ASM_COMMIT={pinned}\nASM_URL={upstream.root}\n"
    report = first_verdict(folder, {"pins.env": pins, "patches/0001-wait.patch": patch.encode()})
    assert (report.status, report["coverage"]["kernels"]) == ("passed", 1)
    assert (read_lock(folder.root)["asm"].commit, (folder.root / "pins.env").read_text()) == (pinned, pins)


def test_init_says_what_it_guessed_and_what_to_install(folder, tmp_path):
    folder.write({"CMakeLists.txt": "project(p HIP)"})
    said = drywarp("init", cwd=folder.root, env={"PATH": tmp_path}).stdout
    assert "guessed gfx942: the project names none" in said
    assert "to do: hipcc is not installed: sudo" in said


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_compile_takes_assembly_as_people_save_it(folder, encoding):
    text = TARGET + kernel("k", "global_load_dword v1, v0, s[0:1] | v_mov_b32 v2, v1")
    folder.write({"k.s": text.replace("\n", "\r\n").encode(encoding)})
    assert folder.json("compile", "k.s")["written"] == ["k.s.gfx950.o"]
    site = Report(folder.json("scan", "k.s.gfx950.o")).only("register-hazard")["sites"][0]
    assert (site["file"], "global_load" in text.splitlines()[site["line"] - 1]) == ("k.s", True)


def test_compile_never_writes_two_sources_to_one_file(folder):
    folder.write({"k.hip": "", "inner/k.hip": ""})
    report = drywarp_json("compile", "k.hip", "../k.hip", cwd=folder.root / "inner")
    assert "the same file" in report["error"]["message"]
