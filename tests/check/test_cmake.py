"""The CMake driver: presets, rows, and trees that must not go stale."""

import json
import os
import subprocess

import pytest

from tests.support.project import CPU, Project
from tests.support.tools import tool

LISTS = """
    cmake_minimum_required(VERSION 3.20)
    project(p C)
    set(WORD plain CACHE STRING "")
    set(FIRST_WORD ${WORD} CACHE STRING "")
    file(GLOB sources *.c)
    add_executable(app ${sources})
    target_compile_definitions(app PRIVATE WORD="${FIRST_WORD}")
    target_include_directories(app PRIVATE ../outside)
    install(TARGETS app)
    install(FILES main.c DESTINATION share)
"""
FILES = {
    "CMakeLists.txt": LISTS,
    "main.c": '#include <stdio.h>\n#include "n.h"\nint main(void) { printf("%s %d", WORD, N + 1); }\n',
    "other.c": "int other;",
    "../outside/n.h": "#define N 0",
}


@pytest.fixture
def project(tmp_path):
    tool("cmake"), tool("ninja")
    return Project(tmp_path, f'{CPU}[component.a]\nsteps = {{ cmake = {{}} }}\noptions.WORD = "one"', FILES)


def built(project, *arguments, **env):
    report = project.check(*arguments, **env)
    assert (report["findings"], report.status) == ([], "passed")
    return subprocess.check_output([project.out("cpu/a/bin/app")], text=True)


def compiled(project):
    log = (project.root / ".drywarp/logs/cpu/a/1-cmake-build.log").read_text()
    return sorted(line.rpartition("/")[2] for line in log.splitlines() if "Building C" in line)


def test_a_change_never_meets_a_stale_tree(project):
    assert built(project) == "one 1"
    assert (project.root / ".drywarp/build/cpu/a/compile_commands.json").exists()
    project.edit("drywarp.toml", '"one"', '"two"')
    assert built(project) == "two 1"
    project.edit("drywarp.toml", 'options.WORD = "two"', "")
    assert built(project) == "plain 1"
    project.edit("CMakeLists.txt", "install(FILES main.c DESTINATION share)", "")
    project.edit("CMakeLists.txt", "WORD plain", "WORD default")
    assert built(project) == "default 1"
    assert not project.out("cpu/a/share").exists()


def test_an_edit_compiles_only_its_file_unless_its_time_would_mislead(project):
    built(project)
    project.edit("main.c", "N + 1", "N + 2")
    assert (built(project), compiled(project)) == ("one 2", ["main.c.o"])
    project.edit("main.c", "N + 2", "N + 3")
    os.utime(project.root / "main.c", (1e9, 1e9))
    assert (built(project), compiled(project)) == ("one 3", ["main.c.o", "other.c.o"])
    project.write({"../outside/n.h": "#define N 10"})
    assert built(project) == "one 13"


def test_an_input_that_ninja_does_not_know_of_starts_a_new_tree(project):
    generate = (
        "add_custom_command(OUTPUT n.h COMMAND cp ${CMAKE_SOURCE_DIR}/n.txt n.h)\nadd_executable(app n.h"
    )
    project.edit("CMakeLists.txt", "add_executable(app", generate)
    project.edit("CMakeLists.txt", "../outside", "${CMAKE_BINARY_DIR}")
    project.write({"n.txt": "#define N 4"})
    assert built(project) == "one 5"
    project.write({"n.txt": "#define N 5"})
    assert built(project) == "one 6"


def test_another_compiler_is_really_used(project):
    built(project)
    assert "CC" in project.check(CC=tool("clang-22")).reasons["a on cpu"]
    assert b"clang version" in project.out("cpu/a/bin/app").read_bytes()


def test_ccache_serves_a_new_tree(project):
    ccache = tool("ccache")
    built(project)
    built(project, "--rebuild")
    statistics = subprocess.check_output([ccache, "--print-stats"], env=project.env, text=True)
    counts = dict(line.split() for line in statistics.splitlines())
    assert int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"]) >= 2


def test_a_preset_with_its_own_generator_and_folder(project):
    variables = {"WORD": "preset", "CMAKE_BUILD_TYPE": "Release", "CMAKE_INSTALL_PREFIX": "/nowhere"}
    base = {"name": "base", "hidden": True, "generator": "Ninja Multi-Config", "cacheVariables": variables}
    presets = [
        base,
        {
            "name": "ci",
            "inherits": "base",
            "binaryDir": "elsewhere",
            "errors": {"dev": True},
            "cacheVariables": {"WORD_": "1"},
        },
    ]
    project.write(
        {
            "CMakePresets.json": json.dumps({"version": 3, "configurePresets": presets}),
            "drywarp.toml": f'{CPU}[component.a]\nsteps = {{ cmake = {{ preset = "ci" }} }}',
        }
    )
    report = project.check()
    assert (report.status, report.only("ignored-option")["severity"]) == ("passed", "warning")
    assert subprocess.check_output([project.out("cpu/a/bin/app")], text=True) == "preset 1"
    assert (project.root / ".drywarp/build/cpu/a/Release/app").exists()
    assert not (project.root / "elsewhere").exists()


def test_a_compiler_that_is_not_there_is_incomplete(project):
    project.edit("drywarp.toml", 'WORD = "one"', 'CMAKE_C_COMPILER = "/opt/absent/cc"')
    report = project.check()
    assert (report.status, report["findings"]) == ("incomplete", [])
    assert "/opt/absent/cc" in report.unchecked


def test_a_row_builds_once_with_the_options_of_its_selected_components(tmp_path):
    tool("cmake")
    project = Project(
        tmp_path,
        f"""{CPU}
        [row.all]
        steps = [{{ cmake = {{ options = {{ WITH_A = false, WITH_B = false }} }} }}, {{ run = "echo row >> $JOURNAL" }}]
        [component]
        a = {{ row = "all", options.WITH_A = true, artifacts = "a", steps.run = "date >> $DRYWARP_OUT/a" }}
        b = {{ row = "all", options.WITH_B = true, artifacts = "b", needs = "a" }}
        user = {{ needs = "b", steps.run = "test -e $DRYWARP_OUT_B/b" }}
        """,
        {
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\n"
            "if(WITH_A)\ninstall(FILES a DESTINATION .)\nendif()\n"
            "if(WITH_B)\ninstall(FILES b DESTINATION .)\nendif()",
            "a": "",
            "b": "",
        },
    )
    assert project.check().jobs == {"all/cpu": "passed", "user/cpu": "passed"}
    assert project.check().reasons == {}
    assert project.take_journal() == ["row"]
    assert project.check("a").status == "passed"
    assert os.listdir(project.out("cpu/row~all")) == ["a"]  # noqa: PTH208
    project.edit("drywarp.toml", "options.WITH_B = true", "options.WITH_A = false")
    assert "disagree on WITH_A" in project.check()["error"]["message"]
