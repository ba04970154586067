"""Options that have no effect, and their look-alikes that do, with real CMake."""

import json

import pytest

from tests.support.project import CPU, Project
from tests.support.tools import tool

USE = "if(X)\nendif()"
OPTION = 'option(X "" OFF)'
CHOICE = 'set(X a CACHE STRING "")\nset_property(CACHE X PROPERTY STRINGS fast slow)\nmessage(${X})'
# The rule, the value of X, and the project's code. X gets another name in each, so one configure serves all.
IGNORED = [
    ("forced", "ON", f'set(X OFF CACHE BOOL "" FORCE)\n{USE}'),
    ("forced", "14", 'set(X 4 CACHE STRING "" FORCE)\nmessage(${X})'),
    ("unset", "ON", f"unset(X CACHE)\n{OPTION}\n{USE}"),
    ("shadowed", "ON", f"set(X OFF)\n{OPTION}\n{USE}"),
    ("shadowed", "ON", f'{OPTION}\nmessage("${{X}}")\nset(X OFF)\n{USE}'),
    ("shadowed", "ON", f"function(f_X)\nset(X OFF PARENT_SCOPE)\nendfunction()\nf_X()\n{USE}"),
    ("shadowed", "ON", f'{OPTION}\nmessage("${{X}}")\n'
     f'file(WRITE ${{CMAKE_BINARY_DIR}}/X/CMakeLists.txt "set(X OFF)\n{USE}")\n'
     "add_subdirectory(${CMAKE_BINARY_DIR}/X X-build)"),
    ("not-found", "ON", f"{OPTION}\nif(X)\nfind_package(Absent QUIET)\n"
     "if(NOT Absent_FOUND)\nset(X OFF)\nendif()\nendif()"),
    ("dependent", "ON", f'include(CMakeDependentOption)\ncmake_dependent_option(X "" ON "HAVE_MPI" OFF)\n{USE}'),
    ("unread", "ON", OPTION),
    ("unread", "ON", f"{OPTION}\nif(FALSE)\n{USE}\nendif()"),
    ("not-a-choice", "fats", CHOICE),
    ("not-a-choice", "Fast", CHOICE),
    ("not-boolean", "disabled", f"{OPTION}\n{USE}"),
    ("only-defined", "OFF", "if(DEFINED X)\nendif()"),
    ("unknown", "ON", ""),
    ("unknown", "a\\d", ""),
]  # fmt: skip
WORKING = [
    ("ON", f"{OPTION}\n{USE}"),
    ("ON", USE),
    ("ON", f'set(X OFF CACHE INTERNAL "")\nset(X ON CACHE INTERNAL "")\n{USE}'),
    ("ON", f'{OPTION}\nfile(WRITE ${{CMAKE_BINARY_DIR}}/X.in "#cmakedefine X\\n")\n'
     "configure_file(${CMAKE_BINARY_DIR}/X.in X.h)"),
    ("ON", f'function(f_X)\nset(X OFF)\nmessage("${{X}}")\nendfunction()\nf_X()\n{USE}'),
    ("ON", 'if(X)\nset(X TRUE CACHE BOOL "" FORCE)\nendif()'),
    ("ON", f"set(saved ${{X}})\nset(X OFF)\n{USE}\nset(X ${{saved}})"),
    ("ON", "if(DEFINED X)\nendif()"),
    ("OFF", "if(DEFINED X AND X)\nendif()"),
    ("ON", "if($CACHE{X})\nendif()"),
    ("ON", f"{USE}\nunset(X CACHE)"),
    ("sub/dir", 'set(X "" CACHE PATH "")\nmessage(${X})'),
    ("../up", 'set(X "" CACHE PATH "")\nmessage(${X})'),
    ("hip", 'set(X CUDA CACHE STRING "")\nset_property(CACHE X PROPERTY STRINGS CUDA HIP)\nstring(TOUPPER ${X} X)'),
    ("80,90", 'string(REPLACE "," ";" X "${X}")\nmessage("${X}")'),
    ("AUTO", f'{OPTION}\nif(X STREQUAL "AUTO")\nset(X OFF)\nendif()'),
    ("a\\d", 'add_compile_definitions(D_X=1)\nset(copy "${X}")'),
    ("", 'set(X "" CACHE STRING "")\nif(NOT X)\nset(X default)\nendif()'),
]  # fmt: skip


def cmake_project(folder, code, options, *, before="", languages="C", step="", files=None):
    tool("cmake")
    lists = f"cmake_minimum_required(VERSION 3.20)\n{before}\nproject(p {languages})\n{code}\n"
    table = "".join(f"{json.dumps(name)} = {json.dumps(value)}\n" for name, value in options.items())
    manifest = f"{CPU}[component.a]\nsteps = {{ cmake = {{ {step} }} }}\n[component.a.options]\n{table}"
    return Project(folder, manifest, {"CMakeLists.txt": lists, "a.c": "int a;", **(files or {})})


def rules(report):
    return {each["message"].split("=")[0]: each["rule"] for each in report.of_kind("ignored-option")}


def renamed(code, name):
    return code.replace("PROPERTY", "\0").replace("X", name).replace("\0", "PROPERTY")


def test_each_kind_is_found_with_its_cause_and_again_when_reused(tmp_path):
    named = {f"BAD{number}_": case for number, case in enumerate(IGNORED)}
    code = ("\n" * 20).join(renamed(code, name) for name, (_, _, code) in named.items())
    options = {name: value for name, (_, value, _) in named.items()}
    code += '\nset(TYPED OFF CACHE INTERNAL "")\noption(WITH_FFT "" OFF)\nset(CMAKE_C_FLAGS -Wall)'
    options |= {"TYPED:BOOL": "ON", "with_fft": "ON", "CMAKE_BUILD_TYP": "Debug", "CMAKE_C_FLAGS": "-DWANTED"}
    project = cmake_project(tmp_path, code, options | {"CMAKE_CUDA_ARCHITECTURES": "80"})
    report = project.check()
    assert rules(report) == {name: rule for name, (rule, _, _) in named.items()} | {
        "TYPED": "forced",
        "with_fft": "unknown",
        "CMAKE_BUILD_TYP": "unknown",
        "CMAKE_C_FLAGS": "shadowed",
        "CMAKE_CUDA_ARCHITECTURES": "language-not-enabled",
    }
    messages = "\n".join(each["message"] for each in report["findings"])
    for words in (
        "did you mean WITH_FFT?",
        "did you mean CMAKE_BUILD_TYPE?",
        "HAVE_MPI",
        "find_package(Absent)",
    ):
        assert words in messages
    assert report["findings"][0]["sites"][0]["line"] == 4
    again = project.check()
    assert (again.reasons, again.status, again["findings"]) == ({}, "failed", report["findings"])


def test_options_that_work_are_left_alone(tmp_path):
    named = {f"GOOD{number}_": case for number, case in enumerate(WORKING)}
    code = "\n".join(renamed(code, name) for name, (_, code) in named.items())
    code += '\nstring(APPEND CMAKE_C_FLAGS " -Wall")\nadd_library(a a.c)\ninstall(TARGETS a)'
    code += "\nset(CMAKE_INSTALL_PREFIX /nowhere)"
    options = {name: value for name, (value, _) in named.items()} | {
        "EARLY": "ON",
        "CMAKE_BUILD_TYPE": "RELEASE",
        "CMAKE_C_COMPILER": "gcc",
        "CMAKE_C_FLAGS": "-DWANTED",
        "CMAKE_POSITION_INDEPENDENT_CODE": "ON",
        "CMAKE_FIND_ROOT_PATH": "/opt",
        "CMAKE_PROJECT_INCLUDE_BEFORE": "${DRYWARP_ROOT}/hook.cmake",
        "IN_HOOK": "1",
        "BUILD_SHARED_LIBS": "ON",
    }
    files = {"hook.cmake": "if(IN_HOOK)\nendif()"}
    project = cmake_project(tmp_path, code, options, before="if(EARLY)\nendif()", files=files)
    report = project.check()
    assert (report["findings"], report.status) == ([], "passed")
    assert project.out("cpu/a/lib/liba.so").exists()


FLAGS_FIRST = 'set(CMAKE_C_FLAGS_DEVEL "-g -O1" CACHE STRING "")'
BUILD_TYPES = {  # asked, before project(), after it, rule, part of the message
    "near miss": ("DEVELOP", FLAGS_FIRST, "", "unknown-build-type", 'did you mean "DEVEL"?'),
    "known": ("devel", FLAGS_FIRST, "", None, ""),
    "flags too late": ("DEVEL", "", FLAGS_FIRST, "build-type-flags", "had already made"),
    "by expression": ("Fast", "", "add_compile_options($<$<CONFIG:Fast>:-O3>)", None, ""),
    "none": ("None", "", "", None, ""),
    "overridden": ("Debug", "", "set(CMAKE_BUILD_TYPE Release)", "shadowed", '"Release"'),
}


@pytest.mark.parametrize(("asked", "before", "after", "rule", "words"), BUILD_TYPES.values(), ids=BUILD_TYPES)
def test_build_types(asked, before, after, rule, words, tmp_path):
    code = f"{after}\nadd_library(a a.c)"
    report = cmake_project(tmp_path, code, {"CMAKE_BUILD_TYPE": asked}, before=before).check()
    assert rules(report) == ({"CMAKE_BUILD_TYPE": rule} if rule else {})
    assert all(words in finding["message"] for finding in report["findings"])


def test_flags_that_a_subfolder_drops(tmp_path):
    files = {"sub/CMakeLists.txt": "set(CMAKE_C_FLAGS -Wall)\nadd_library(a ../a.c)"}
    report = cmake_project(
        tmp_path, "add_subdirectory(sub)", {"CMAKE_C_FLAGS": "-DWANTED"}, files=files
    ).check()
    assert report.only("ignored-option")["sites"][0]["file"] == "sub/CMakeLists.txt"


def test_a_superbuild_installs_as_it_builds_and_must_forward_options(tmp_path):
    code = """
        option(KEPT "" OFF)
        message(STATUS "KEPT is ${KEPT}")
        include(ExternalProject)
        ExternalProject_Add(inner SOURCE_DIR ${CMAKE_SOURCE_DIR}/inner
          CMAKE_ARGS -DPASSED=${PASSED} -DCMAKE_INSTALL_PREFIX=${CMAKE_INSTALL_PREFIX})
    """
    inner = "cmake_minimum_required(VERSION 3.20)\n"
    inner += 'project(i NONE)\noption(KEPT "" OFF)\noption(PASSED "" OFF)\nconfigure_file(f g)\n'
    files = {
        "inner/CMakeLists.txt": inner + "install(FILES ${CMAKE_BINARY_DIR}/g DESTINATION .)",
        "inner/f": "1",
    }
    options = {"KEPT": "ON", "PASSED": "ON"}
    project = cmake_project(tmp_path, code, options, languages="NONE", step="install = false", files=files)
    assert rules(project.check()) == {"KEPT": "not-forwarded"}
    project.write({"inner/f": "2"})
    project.check()
    assert project.out("cpu/a/g").read_text() == "2\n"


def test_a_required_value_is_held_against_the_final_one(tmp_path):
    project = cmake_project(
        tmp_path, 'option(SAFE "" ON)\noption(FAST "" ON)\nset(SAFE OFF)', {}, languages="NONE"
    )
    project.edit("drywarp.toml", "[component.a.options]", "require = { SAFE = true, FAST = 1 }")
    assert project.check().only("ignored-option")["message"].startswith("SAFE is not as required")


def test_a_value_that_breaks_the_watch_does_not_break_the_build(tmp_path):
    code = 'set(PATTERN "${PATTERN}\\\\d")\nmessage("${PATTERN}")'
    report = cmake_project(tmp_path, code, {"PATTERN": "a", "TYPO": "1"}, languages="NONE").check()
    assert report.only("ignored-option")["message"].startswith("TYPO=1")


def test_a_shared_option_need_only_be_read_by_one_step(tmp_path):
    files = {
        "two/CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(t NONE)\nif(SECOND)\nendif()"
    }
    project = cmake_project(tmp_path, "", {"SECOND": "ON", "NEITHER": "ON"}, languages="NONE", files=files)
    project.edit("drywarp.toml", "{ cmake = {  } }", '[{ cmake = {} }, { cmake = { source = "two" } }]')
    assert rules(project.check()) == {"NEITHER": "unknown"}
