"""What init reads from CMake projects."""

import json
import random
import subprocess

import pytest

from drywarp.adopt.init.cmake_syntax import holds, parse
from tests.support.tools import tool

LIBRARY = "add_library(blas SHARED gemm.cu)\n"
TESTS = "enable_testing()\nadd_test(NAME t COMMAND t)\n"
HIP_LINES = {"CMAKE_HIP_FLAGS_INIT": "-gline-tables-only"}
SWITCHED = """
project(Two CXX)
option(TWO_CUDA "" ON)
option(TWO_CUDA_GRAPHS "" OFF)
option(TWO_WITH_ROCM "" OFF)
option(TWO_BUILD_TESTS "" OFF)
function(add_backend name)
  string(TOUPPER ${name} upper)
  enable_language(${upper})
  add_subdirectory(${name})
endfunction()
if(TWO_CUDA)
  add_backend(cuda)
endif()
if(TWO_WITH_ROCM AND NOT WIN32)
  add_backend(hip)
endif()
if(TWO_BUILD_TESTS)
  add_subdirectory("my tests")
endif()
"""


def presets(*entries):
    return json.dumps({"version": 3, "configurePresets": entries})


def test_each_backend_gets_its_switch_its_library_and_its_tests(guess):
    manifest = guess(
        {
            "CMakeLists.txt": SWITCHED,
            "cuda/CMakeLists.txt": "file(GLOB all *.cu)\nadd_library(two_cuda SHARED ${all})\n"
            "install(TARGETS two_cuda)",
            "hip/CMakeLists.txt": "add_library(parts OBJECT a.hip)\n"
            "add_library(two_hip STATIC $<TARGET_OBJECTS:parts>)",
            "my tests/CMakeLists.txt": TESTS,
        }
    )
    hip, cuda = manifest["component"]["two-hip"], manifest["component"]["two-cuda"]
    assert hip["options"] == {"TWO_WITH_ROCM": "ON", "TWO_CUDA": "OFF", "TWO_BUILD_TESTS": "ON", **HIP_LINES}
    assert cuda["options"] == {
        "TWO_BUILD_TESTS": "ON",
        "CMAKE_CUDA_RUNTIME_LIBRARY": "Shared",
        "CMAKE_CUDA_FLAGS_INIT": "-lineinfo",
    }
    assert (hip["artifacts"], cuda["artifacts"]) == (
        ["${DRYWARP_BUILD}/hip/libtwo_hip.a"],
        ["**/libtwo_cuda.so"],
    )
    assert [manifest["target"][each["targets"][0]]["backend"] for each in (hip, cuda)] == ["hip", "cuda"]
    assert manifest["check"]["two-hip-tests"]["steps"] == [
        {"emulate": 'ctest --test-dir "$DRYWARP_BUILD/my tests"'}
    ]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("if(USE_HIP)\nenable_language(HIP)\nendif()", {"USE_HIP": "ON"}),
        (
            'set(GPU none CACHE STRING "")\nif(GPU STREQUAL "hip")\nenable_language(HIP)\nendif()',
            {"GPU": "hip"},
        ),
        (
            'option(X_GPU "")\noption(X_HIP "")\nif(X_GPU AND X_HIP)\nenable_language(HIP)\nendif()',
            {"X_GPU": "ON", "X_HIP": "ON"},
        ),
        ("check_language(HIP)\nif(CMAKE_HIP_COMPILER)\nenable_language(HIP)\nendif()", {}),
    ],
)
def test_ways_to_switch_a_backend_on(guess, text, options):
    manifest = guess({"CMakeLists.txt": f"project(p CXX)\n{text}"})
    assert list(manifest["target"]) == ["hip"]
    assert manifest["component"]["p"]["options"] == {**options, **HIP_LINES}


@pytest.mark.parametrize(
    ("text", "archs"),
    [
        ("", ["sm_80"]),
        ("set(CMAKE_CUDA_ARCHITECTURES 70 90a-real)", ["sm_70", "sm_90a"]),
        ('set(CMAKE_CUDA_ARCHITECTURES "86;89" CACHE STRING "for 2 GPUs")', ["sm_86", "sm_89"]),
        (
            "if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)\nset(CMAKE_CUDA_ARCHITECTURES 60 70 75 90)\nendif()",
            ["sm_90"],
        ),
        (
            'set_target_properties(blas PROPERTIES CUDA_ARCHITECTURES "75;100" VERSION 1.2)',
            ["sm_75", "sm_100"],
        ),
        ("# set(CMAKE_CUDA_ARCHITECTURES 90)\n#[[\nset(CMAKE_CUDA_ARCHITECTURES 90)\n]]", ["sm_80"]),
    ],
)
def test_architectures(guess, text, archs):
    assert guess({"CMakeLists.txt": f"project(p CUDA)\n{LIBRARY}{text}"})["target"]["cuda"]["arch"] == archs


@pytest.mark.parametrize(("archs", "excused"), [("gfx942 gfx1100", ["gfx1100"]), ("gfx1100", [])])
def test_an_architecture_is_excused_only_if_another_is_checked(guess, archs, excused):
    manifest = guess({"CMakeLists.txt": f"project(p HIP)\nset(CMAKE_HIP_ARCHITECTURES {archs})"})
    assert list(manifest["target"]["hip"].get("unchecked", ())) == excused


@pytest.mark.parametrize(
    ("text", "artifacts"),
    [
        ("add_library(a a.cu)\nadd_library(host h.cpp)\nadd_executable(t t.cu)", ["${DRYWARP_BUILD}/liba.*"]),
        (
            "foreach(n a b)\nadd_executable(${n} ${n}.cu)\nendforeach()",
            ["${DRYWARP_BUILD}/a", "${DRYWARP_BUILD}/b"],
        ),
        (
            f"{LIBRARY}set_target_properties(blas PROPERTIES OUTPUT_NAME b2)\ninstall(TARGETS blas)",
            ["**/libb2.so"],
        ),
        (f"{LIBRARY}if(X_FOUND)\nadd_library(x x.cu)\nendif()\ninstall(TARGETS blas)", ["*"]),
        (
            "add_library(h INTERFACE)\ninstall(TARGETS h)\nadd_executable(${name} t.cu)",
            ["${DRYWARP_BUILD}/**/*.dir/**/*.o"],
        ),
    ],
)
def test_artifacts(guess, text, artifacts):
    assert guess({"CMakeLists.txt": f"project(p CUDA)\n{text}"})["component"]["p"]["artifacts"] == artifacts


def test_presets(guess):
    manifest = guess(
        {
            "CMakeLists.txt": SWITCHED,
            "CMakePresets.json": presets(
                {
                    "name": "base",
                    "hidden": True,
                    "cacheVariables": {"TWO_CUDA": False, "GPU_TARGETS": "gfx950"},
                },
                {"name": "x64-rocm", "inherits": "amd", "generator": "Visual Studio 17 2022"},
                {"name": "amd", "inherits": ["base"], "cacheVariables": {"TWO_WITH_ROCM": {"value": "ON"}}},
                {"name": "debug"},
                {"name": "release"},
            ),
        }
    )
    chosen = {name: each["steps"][0]["cmake"]["preset"] for name, each in manifest["component"].items()}
    assert chosen == {"two-hip": "amd", "two-cuda": "release"}
    assert manifest["target"]["hip"]["arch"] == ["gfx950"]
    assert manifest["component"]["two-hip"]["options"] == HIP_LINES


def test_projects_in_subfolders_but_not_borrowed_or_built_ones(guess):
    names = ("libs/fft", "libs/fft/inner", "tools", "third_party/x", "examples/demo", "out/copy", "env/lib/y")
    files = {
        f"{name}/CMakeLists.txt": f"project({name.rpartition('/')[2]} CUDA)\n{LIBRARY}" for name in names
    }
    manifest = guess({**files, "out/CMakeCache.txt": "", "env/pyvenv.cfg": ""})
    assert {name: each["paths"] for name, each in manifest["component"].items()} == {
        "tools": ["tools/**"],
        "fft": ["libs/fft/**"],
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_files_as_people_save_them(guess, encoding):
    text = f"PROJECT (p LANGUAGES CUDA) # é\n\n{LIBRARY}{TESTS}"
    clean = guess({"CMakeLists.txt": text, "CMakePresets.json": presets({"name": "default"})})
    saved = {"CMakeLists.txt": text.replace("\n", "\r\n"), "CMakePresets.json": presets({"name": "default"})}
    assert guess({name: each.encode(encoding) for name, each in saved.items()}) == clean
    assert "cuda" in clean["target"]


@pytest.mark.parametrize(
    "text",
    [
        "function(f)\nf()\nf()\nendfunction()\nf()",
        "add_subdirectory(.)\ninclude(CMakeLists.txt)",
        "set(a x)\n" + 'set(a "${a}${a}${a}")\n' * 100 + "add_library(${a} ${${${a}}})",
        "if(" + "(" * 1200 + "a" + ")" * 1200 + ")\n" + "if(x)\n" * 1200,
        'set()\nif()\nelse()\nendforeach()\nproject()\noption()\nadd_library()\nfunction()\nset(x "open',
    ],
    ids=["calls itself", "includes itself", "doubles", "nests", "is broken"],
)
def test_a_project_that_cmake_would_refuse_still_gets_a_manifest(guess, text):
    manifest = guess({"CMakeLists.txt": f"project(p CUDA)\n{text}", "CMakePresets.json": "[1"})
    assert manifest["component"]["p"]["artifacts"]


VALUES = {"yes": "ON", "no": "x-NOTFOUND", "empty": "", "word": "hip"}
ATOMS = [*(f"{each}_" for each in VALUES), "1", "off", 'word_ STREQUAL "hip"', "word_ STREQUAL yes_"]


def condition(chance, depth):
    parts = [
        chance.choice(["", "NOT "])
        + (f"({condition(chance, depth - 1)})" if depth and chance.random() < 0.3 else chance.choice(ATOMS))
        for _ in range(chance.randint(1, 3))
    ]
    return parts[0] + "".join(f" {chance.choice(['AND', 'OR'])} {part}" for part in parts[1:])


def test_conditions_come_out_as_in_cmake(tmp_path):
    chance, script = random.Random(1), tmp_path / "script.cmake"
    conditions = [condition(chance, 2) for _ in range(300)]
    lines = ["cmake_policy(VERSION 3.19)", *(f'set({name}_ "{value}")' for name, value in VALUES.items())]
    lines += (f"if({each})\nmessage(True)\nelse()\nmessage(False)\nendif()" for each in conditions)
    script.write_text("\n".join(lines))
    said = subprocess.run([tool("cmake"), "-P", script], capture_output=True, text=True, check=True).stderr
    ours = (holds(each.words, lambda name: VALUES.get(name[:-1])) for each in parse(script.read_text())[5:])
    assert list(map(str, ours)) == said.split()
