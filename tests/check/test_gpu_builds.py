"""Each backend's real compiler gets its architectures, and the audit proves it."""

from pathlib import Path

import pytest

from tests.support.project import Project
from tests.support.tools import TOOLCHAIN, hip_flags, tool

KERNEL = """
    __global__ void mirror(int *to) {
      __shared__ int tile[256];
      tile[threadIdx.x] = *to;
      __syncthreads();
      to[threadIdx.x] = tile[255 - threadIdx.x];
    }
"""
LISTS = """
    cmake_minimum_required(VERSION 3.21)
    project(p {language})
    {extra}
    add_library(k SHARED {source})
    install(TARGETS k)
"""
COMPONENT = '[component.k]\nsteps = { cmake = {} }\nartifacts = "lib/libk.so"\n'


def gpu_project(folder, target, language, source, code, extra=""):
    tool("cmake")
    lists = LISTS.format(language=language, source=source, extra=extra)
    return Project(folder, f"[target.gpu]\n{target}\n{COMPONENT}", {"CMakeLists.txt": lists, source: code})


def hip_project(folder, extra="", code=KERNEL):
    target = f"""
        backend = "hip"
        arch = ["gfx942", "gfx950"]
        options.CMAKE_HIP_COMPILER = "{tool("clang++-22")}"
        options.CMAKE_HIP_COMPILER_ROCM_ROOT = "{TOOLCHAIN / "rocm"}"
        options.CMAKE_HIP_FLAGS = "-O2 {" ".join(hip_flags())}"
    """
    return gpu_project(folder, target, "HIP", "k.hip", code, extra)


def archs(report):
    return sorted((finding["kind"], finding["arch"]) for finding in report["findings"] if finding["arch"])


def test_hip_is_built_audited_and_scanned(tmp_path):
    project = hip_project(tmp_path)
    report = project.check()
    assert (report["findings"], report.status) == ([], "passed")
    assert (report["coverage"]["audited_kernels"], report["coverage"]["kernels"]) == (2, 2)
    assert project.check()["coverage"] == report["coverage"]

    project.edit("drywarp.toml", "artifacts", "budget.shared = 512\nartifacts")
    report = project.check()
    assert (report.reasons, archs(report)) == ({}, [("over-budget", "gfx942"), ("over-budget", "gfx950")])


def test_a_missing_wait_fails_the_check(tmp_path):
    code = """
        __global__ void early(int *p) {
          int v;
          asm volatile("global_load_dword %0, %1, off" : "=v"(v) : "v"(p));
          p[1] = v + 1;
        }
    """
    report = hip_project(tmp_path, code=code).check()
    assert archs(report) == [("register-hazard", "gfx942"), ("register-hazard", "gfx950")]
    assert report.jobs == {"k/gpu": "failed"}


def test_a_project_that_picks_its_own_architecture(tmp_path):
    project = hip_project(tmp_path, "set(CMAKE_HIP_ARCHITECTURES gfx942 gfx803)")
    assert archs(project.check()) == [("missing-arch", "gfx950"), ("wrong-arch", "gfx803")]
    project.write({"k.hip": "__global__ void broken() { tile_k; }"})
    report = project.check()
    assert archs(report) == [("wrong-arch", "gfx803")]
    assert "tile_k" in report.of_kind("step-failed")[0]["message"]


def test_a_failed_compile_still_names_the_architecture_that_a_bare_g_caused(tmp_path):
    compile_it = (
        f"{tool('clang++-22')} {' '.join(hip_flags())} -G --offload-arch=gfx942 -c k.hip -o $DRYWARP_OUT/k.o"
    )
    manifest = f'[target.gpu]\nbackend = "hip"\narch = "gfx942"\n[component.k]\nsteps.run = "{compile_it}"'
    assert archs(Project(tmp_path, manifest, {"k.hip": KERNEL}).check()) == [("wrong-arch", "gfx906")]


def test_cuda_gets_its_architectures_and_its_warnings_counted_once(tmp_path):
    nvcc = tool("nvcc")
    target = f'backend = "cuda"\narch = ["80", "sm_90a"]\nenv.CUDACXX = "{nvcc}"'
    code = KERNEL + "__global__ void idle() { int unused; }\n"
    project = gpu_project(tmp_path, target, "CUDA", "k.cu", code)
    report = project.check()
    assert (report.status, report["coverage"]["audited_kernels"]) == ("passed", 4)
    warning = report.only("compiler-warning")
    assert (warning["rule"], warning["count"]) == ("#177", 1)

    project.edit("CMakeLists.txt", "add_library", "set(CMAKE_CUDA_ARCHITECTURES 75 80)\nadd_library")
    assert archs(project.check()) == [("missing-arch", "sm_90a"), ("wrong-arch", "sm_75")]


SYCL = """
    #include <sycl/sycl.hpp>
    void fill(sycl::queue &q, int *to) { q.parallel_for<class Fill>(8, [=](sycl::id<1> i) { to[i] = 1; }); }
"""


def test_sycl_gets_its_targets(tmp_path):
    target = f'backend = "sycl"\narch = "spir64"\nenv.PATH = "${{PATH}}:{Path(tool("icpx")).parent}"'
    project = gpu_project(tmp_path, target, "CXX", "k.cpp", SYCL)
    report = project.check()
    assert (report["findings"], report.status) == ([], "passed")
    assert report["coverage"]["audited_kernels"] >= 1

    stray = 'string(APPEND CMAKE_CXX_FLAGS ",spir64_x86_64")\nadd_library'
    project.edit("CMakeLists.txt", "add_library", stray)
    assert archs(project.check()) == [("wrong-arch", "spir64_x86_64")]


@pytest.mark.parametrize(
    ("backend", "status"), [("cpu", "passed"), ("hip", "incomplete"), ("sycl", "incomplete")]
)
def test_only_a_cpu_target_needs_no_kernels(backend, status, tmp_path):
    build = "cc -shared -fPIC k.c -o $DRYWARP_OUT/libk.so; cp k.c $DRYWARP_OUT"
    manifest = f'[target.t]\nbackend = "{backend}"\n[component.k]\nsteps.run = "{build}"\nartifacts = "*"'
    assert Project(tmp_path, manifest, {"k.c": "int k;"}).check().status == status


def test_a_library_of_the_toolchain_serves_steps_and_is_named_by_the_audit(tmp_path):
    build = "$CC -shared -fPIC omp.c -o ../kit/lib/libomp.so.9 -Wl,-soname,libomp.so.9"
    link = "$CC app.c ../kit/lib/libomp.so.9 -o $DRYWARP_OUT/app"
    manifest = f"""
        target.cpu = {{ backend = "cpu", env.CC = "{tmp_path}/kit/bin/cc" }}
        component.a.steps = [{{ run = "{build}; {link}" }}, {{ run = "$DRYWARP_OUT/app" }}]
        component.a.artifacts = "app"
    """
    files = {"omp.c": "int threads;", "app.c": "extern int threads; int main(void) { return threads; }"}
    files |= {"../kit/bin/cc": '#!/bin/sh\nexec cc "$@"', "../kit/lib/keep": ""}
    finding = Project(tmp_path, manifest, files).check().only("missing-library")
    assert f"{tmp_path}/kit/lib" in finding["fix"]


def test_assembly_is_scanned_whatever_its_name_and_length(tmp_path):
    cases = Path(__file__).parent.parent / "cases" / "races"
    manifest = """
        target.gfx942 = { backend = "hip", arch = ["gfx942"] }
        component.k = { steps.run = "cp *.s *.asm *.h $DRYWARP_OUT", artifacts = "*" }
    """
    files = {
        "good.s": (cases / "load-use.clean.s").read_text(),
        "bad.asm": "; a long licence\n" * 1000 + (cases / "load-use.race.s").read_text(),
        "api.h": "void k();",
    }
    report = Project(tmp_path, manifest, files).check()
    assert (report.status, len(report.of_kind("register-hazard"))) == ("failed", 1)
    assert not report.unchecked
