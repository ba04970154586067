"""Habits of real projects, each of which can turn a first check into a false verdict."""

import json

import pytest

A = "a" * 40
KERNEL = "__global__ void k() {}\n"
CUDA = "project(p CUDA)\nadd_library(p k.cu)\n"
SCIKIT = '[build-system]\nrequires = ["scikit-build-core"]\n[project]\nname = "wheel"\n'
PIN = f"XLA_COMMIT={A}\nXLA_URL=https://example.com/xla.git\n"


@pytest.mark.parametrize(
    ("text", "archs"),
    [
        ('set(CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS} -gencode arch=compute_86,code=sm_86")', ["sm_86"]),
        (
            "set(CMAKE_CUDA_ARCHITECTURES 80)\ntarget_compile_options(p PRIVATE -arch=sm_90)",
            ["sm_80", "sm_90"],
        ),
        ("if(X_FOUND)\nadd_compile_options(-arch=sm_90)\nendif()", ["sm_80"]),
    ],
)
def test_architectures_in_flags_are_built_too(guess, text, archs):
    assert guess({"CMakeLists.txt": CUDA + text})["target"]["cuda"]["arch"] == archs


def test_native_is_named_since_it_needs_a_gpu(guess):
    fixed = "set(CMAKE_CUDA_ARCHITECTURES native)\n"
    assert "`native`" in guess({"CMakeLists.txt": fixed + CUDA})["todo"]
    guarded = f"if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)\n{fixed}endif()\n"
    assert "`native`" not in guess({"CMakeLists.txt": guarded + CUDA})["todo"]


def test_with_no_tests_programs_are_run_and_a_library_gets_a_warning(guess):
    manifest = guess({"CMakeLists.txt": "project(p CUDA)\nadd_executable(saxpy main.cu)"})
    assert [step["emulate"] for step in manifest["check"]["p-tests"]["steps"]] == ['"$DRYWARP_BUILD"/saxpy']
    assert manifest["component"]["p"]["options"]["CMAKE_CUDA_RUNTIME_LIBRARY"] == "Shared"
    assert "no kernel runs yet" in guess({"CMakeLists.txt": CUDA})["todo"]


def test_a_negative_name_switches_the_other_way(guess):
    cmake = 'project(p CXX)\noption(NO_CUDA "" ON)\nif(NOT NO_CUDA)\nenable_language(CUDA)\nendif()'
    preset = {"name": "a", "condition": {"type": "notEquals", "lhs": "${hostSystemName}", "rhs": "Linux"}}
    files = {"CMakeLists.txt": cmake, "CMakePresets.json": json.dumps({"configurePresets": [preset]})}
    component = guess(files)["component"]["p"]
    assert (component["options"]["NO_CUDA"], component["steps"][0]["cmake"].get("preset")) == ("OFF", None)


def test_bazel_follows_imports_and_takes_no_negative_config(guess):
    manifest = guess(
        {
            "MODULE.bazel": 'module(name = "p")',
            ".bazelrc": "build:no_cuda -k\nimport %workspace%/gpu.rc",
            "gpu.rc": "import %workspace%/.bazelrc\nbuild:cuda_clang -k \\\n  --archs=sm_89",
        }
    )
    assert manifest["component"]["p"]["steps"][0]["bazel"]["configs"] == ["cuda_clang"]
    assert manifest["target"]["cuda"]["arch"] == ["sm_89"]


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": SCIKIT, "CMakeLists.txt": "project(${SKBUILD_PROJECT_NAME} LANGUAGES CUDA)"},
        {"python/pyproject.toml": SCIKIT, "CMakeLists.txt": f"{CUDA}find_package(nanobind)"},
        {
            "setup.py": "setup(name='wheel', a=CUDAExtension('k.cu'))  # cmake",
            "x/CMakeLists.txt": "project(x)",
        },
    ],
    ids=["reads SKBUILD variables", "package in a subfolder", "only mentions CMake"],
)
def test_what_only_pip_can_build_is_built_as_a_wheel(guess, files):
    component = guess({**files, "k.cu": KERNEL})["component"]["wheel"]
    assert ("wheel" in component["steps"][0], "paths" in component) == (True, False)


def test_a_wheel_with_tests_gets_the_shared_runtime(guess):
    files = {"pyproject.toml": SCIKIT, "CMakeLists.txt": f"{CUDA}find_package(nanobind)", "test_k.py": ""}
    assert "RUNTIME_LIBRARY=Shared" in guess(files)["component"]["wheel"]["env"]["CMAKE_ARGS"]


@pytest.mark.parametrize(
    ("cmake", "source", "paths"),
    [
        ("include_directories(src/../include)", '#include "src/../k.h"', ["a/**"]),
        ("include_directories(${CMAKE_CURRENT_SOURCE_DIR}/../b)", "", None),
        ("get_filename_component(ROOT ${CMAKE_SOURCE_DIR} DIRECTORY)", "", None),
        ("", '#include "../b/k.h"', None),
    ],
)
def test_paths_are_given_only_to_a_project_that_stays_in_its_folder(guess, cmake, source, paths):
    assert guess({"a/CMakeLists.txt": CUDA + cmake, "a/k.cu": source})["component"]["p"].get("paths") == paths


@pytest.mark.parametrize(
    ("files", "backend", "has_steps"),
    [
        ({"include/k.cuh": KERNEL}, "cuda", False),
        (
            {"k.cpp": f'#include "common.h"\n{KERNEL}', "common.h": "#include <hip/hip_runtime.h>"},
            "hip",
            True,
        ),
    ],
)
def test_kernels_beside_a_host_build_are_not_overlooked(guess, files, backend, has_steps):
    kernels = guess({**files, "CMakeLists.txt": "project(p CXX)\nadd_library(h h.cpp)"})["component"][
        "kernels"
    ]
    assert (kernels["targets"], "steps" in kernels) == ([backend], has_steps)


def test_loose_sources_get_their_include_folders_and_no_fragment_is_compiled(guess):
    main = '#include <unistd.h>\n#include "a.cuh"\n#include "part.cu"'
    files = {
        "main.cu": main,
        "part.cu": "",
        "my inc/a.cuh": "#include <lib/b.h>",
        "third_party/x/lib/b.h": "",
    }
    [step] = guess({**files, "win/unistd.h": ""})["component"]["kernels"]["steps"]
    assert "for source in main.cu;" in step["run"]
    assert " -I. -I'my inc' -Ithird_party/x -c " in step["run"]


def test_examples_beside_a_gpu_build_are_left_alone(guess):
    assert list(guess({"lib/CMakeLists.txt": CUDA, "docs/snippet.cu": "..."})["component"]) == ["p"]


@pytest.mark.parametrize(
    ("files", "patches"),
    [
        ({"UPSTREAM": PIN, "patches/series": "a/1.diff", "patches/a/1.diff": ""}, "patches"),
        ({"third_party/xla/pin.env": PIN, "third_party/xla/patches/1.patch": ""}, "third_party/xla/patches"),
        ({"upstream.txt": PIN, "tests/data/1.patch": ""}, None),
        ({"Makefile": PIN, "debian/patches/1.patch": ""}, None),
        ({"Makefile": PIN, "vendor/zlib/patches/1.patch": ""}, None),
    ],
)
def test_where_pins_and_patches_are_kept(guess, files, patches):
    assert guess(files)["source"]["xla"].get("patches") == patches


def test_patches_that_the_build_may_not_read_are_named(guess):
    assert "$DRYWARP_SOURCE_XLA" in guess({"CMakeLists.txt": CUDA, "a.env": PIN, "xla/1.patch": ""})["todo"]


def test_gitmodules_is_read_as_git_reads_it(guess):
    text = (
        '[Submodule "a.b"]\r\n path = "lib/my xla/"  # why\r\n URL = https://example.com/x.git ; a fork\r\n'
    )
    assert guess({".gitmodules": text.encode("utf-16")})["source"] == {
        "my-xla": {"git": "https://example.com/x.git"}
    }
