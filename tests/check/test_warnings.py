import json

import pytest

from tests.support.project import Project
from tests.support.tools import tool

MANIFEST = """
    target.cpu.backend = "cpu"
    profile.strict = { warnings = "deny", options.CMAKE_C_FLAGS = "-Wall -Wextra" }
    component.a = { profiles = "strict", steps.cmake = { install = false } }
"""
FILES = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_library(a a.c b.c c.c)",
    "shared.h": "static inline int f(int unused) { return 0; }\n",
    "a.c": '#include "shared.h"\nvoid a(void) { int x; int y; }\n',
    "b.c": '#include "shared.h"\nvoid b(void) { int z; }\n',
    "c.c": "int c;\n",
}
ALL = {
    ("-Wunused-parameter", "shared.h"): 1,
    ("-Wunused-variable", "a.c"): 2,
    ("-Wunused-variable", "b.c"): 1,
}


def counts(report, severity="error"):
    found = (each for each in report.of_kind("compiler-warning") if each["severity"] == severity)
    return {(each["rule"], each["sites"][0]["file"]): each["count"] for each in found}


@pytest.fixture
def project(tmp_path):
    tool("cmake"), tool("ninja")
    return Project(tmp_path, MANIFEST, FILES)


@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
def test_each_warning_counts_once_and_werror_hides_none(project, compiler):
    project.env["CC"] = tool(compiler)
    assert counts(project.check()) == ALL
    project.edit("drywarp.toml", "-Wextra", "-Wextra -Werror")
    assert counts(project.check("--jobs", 1)) == ALL


def test_warnings_of_files_that_are_not_compiled_again_still_count(project):
    project.check()
    project.write({"b.c": "int b;\n"})
    assert counts(project.check()) == {key: count for key, count in ALL.items() if key[1] != "b.c"}
    assert "a.c.o" not in (project.root / ".drywarp/logs/cpu~strict/a/1-cmake-build.log").read_text()


def test_allowed_and_shown_warnings_do_not_fail(project):
    allow = 'target.cpu.allow-warnings = { "-Wunused-variable" = "generated code" }\nprofile'
    project.edit("drywarp.toml", "profile.strict", f"{allow}.strict")
    report = project.check()
    assert (counts(report), len(counts(report, "note"))) == ({("-Wunused-parameter", "shared.h"): 1}, 2)
    project.edit("drywarp.toml", '"deny"', '"show"')
    report = project.check()
    assert (report.status, len(counts(report, "warning"))) == ("passed", 1)


def test_a_baseline_lets_the_count_only_fall(project):
    assert project.check("--write-baseline").status == "passed"
    project.edit("a.c", "int y;", "\n\nint y; int w;")
    assert counts(project.check()) == {("-Wunused-variable", "a.c"): 3}
    project.edit("a.c", "int y; int w;", "")
    project.write({"b.c": "int b;\n"})
    assert project.check().status == project.check("--write-baseline").status == "passed"
    entries = json.loads((project.root / "drywarp.baseline.json").read_text())["findings"]
    assert [entry["count"] for entry in entries] == [1, 1]
