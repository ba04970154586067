"""What runs again, and why."""

import os
import shutil

import pytest

from tests.support.project import CPU, Project, commit_all
from tests.support.tools import tool

MANIFEST = f"""{CPU}
[plan]
ignore = ["*.md"]
[component.lib]
paths = ["lib/**"]
steps = {{ run = "echo lib >> $JOURNAL; mycc > $DRYWARP_OUT/lib; echo $FLAVOUR" }}
[component.app]
paths = ["app/**"]
needs = "lib"
steps = {{ run = "echo app >> $JOURNAL; test ! -e $DRYWARP_BUILD/old; touch $DRYWARP_BUILD/old" }}
"""


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path, MANIFEST, {"lib/a.c": "1", "app/b.c": "2", "../bin/mycc": "#!/bin/sh\necho 1\n"})
    made.env["PATH"] = f"{tmp_path}/bin:{os.environ['PATH']}"
    return made


@pytest.mark.parametrize("in_git", [False, True], ids=["plain", "git"])
def test_only_what_changed_runs_and_says_why(project, in_git):
    def after(files=None, **env):
        project.write(files or {})
        report = project.check(**env)
        assert report.status == "passed"
        assert project.take_journal() == [name.split()[0] for name in report.reasons]
        return report.reasons

    if in_git:
        commit_all(project.root)
    assert len(after()) == 2
    assert after({"lib/a.c": "1", "lib/notes.md": "new"}) == {}
    assert after({"app/b.c": "3"}) == {"app on cpu": "sources changed: app/b.c"}
    assert after({"lib/é.c": ""}) == {
        "lib on cpu": "sources changed: lib/é.c",
        "app on cpu": "needs changed: lib on cpu",
    }
    assert after({"unowned.cmake": ""})["lib on cpu"] == "sources changed: unowned.cmake"
    assert after({"../bin/mycc": "#!/bin/sh\necho 2\n"})["lib on cpu"] == "toolchain changed: mycc"
    assert after(FLAVOUR="mint")["lib on cpu"] == "environment changed: FLAVOUR"
    assert after(FLAVOUR="mint", UNRELATED="1") == {}


def test_an_edit_that_keeps_size_and_time_is_seen(project):
    project.check()
    source = project.root / "app/b.c"
    before = source.stat()
    source.write_text("9")
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.check().reasons == {"app on cpu": "sources changed: app/b.c"}


def test_lost_outputs_and_a_damaged_cache_cost_only_a_rebuild(project):
    project.check()
    project.out("cpu/lib/lib").unlink()
    assert project.check().reasons["lib on cpu"] == "outputs changed: lib"
    for record in project.root.glob(".drywarp/cache/**/*.json"):
        record.write_text('{"version": 1, "content": [')
    assert len(project.check().reasons) == 2
    assert len(project.check("--rebuild").reasons) == 2


def test_a_file_that_is_put_among_the_outputs_causes_a_rebuild_unless_a_step_put_it_there(project):
    project.edit("drywarp.toml", "echo app >> $JOURNAL", "touch $DRYWARP_OUT_LIB/index")
    project.check()
    assert project.check().reasons == {}
    project.out("cpu/lib/stray").touch()
    project.out("cpu/lib/link").symlink_to(project.root)
    assert project.check().reasons["lib on cpu"] == "outputs changed: link, stray"
    assert sorted(path.name for path in project.out("cpu/lib").iterdir()) == ["index", "lib"]


def test_a_project_that_its_repository_ignores_is_still_watched(project, tmp_path):
    (tmp_path / ".gitignore").write_text("project/\n")
    commit_all(tmp_path)
    project.check()
    project.write({"app/b.c": "3"})
    assert list(project.check().reasons) == ["app on cpu"]


def test_what_steps_leave_in_the_tree_is_no_source_but_an_edit_meanwhile_is(tmp_path):
    project = Project(
        tmp_path, f'{CPU}[component.a]\nsteps = {{ run = "date +%N > a.o; echo saved > new.c" }}'
    )
    project.check()
    assert project.check().reasons == {"a on cpu": "sources changed: new.c"}
    assert project.check().reasons == {}


def test_sources_outside_the_project_are_watched(tmp_path):
    manifest = f'{CPU}[component.a]\nsteps = {{ run = "cat ../one.c; ls ../folder" }}'
    project = Project(tmp_path, manifest, {"../one.c": "1", "../folder/two.c": "2"})
    project.check()
    project.write({"../one.c": "11", "../folder/two.c": "22"})
    reason = project.check().reasons["a on cpu"]
    assert "one.c" in reason
    assert "../folder/two.c" in reason


def test_a_variable_that_only_a_script_reads_is_watched(tmp_path):
    project = Project(
        tmp_path, f'{CPU}[component.a]\nsteps.run = "./test"', {"test": "#!/bin/sh\nexit ${CODE:-0}"}
    )
    assert project.check().status == "passed"
    assert project.check(CODE="1").status == "failed"


@pytest.mark.parametrize(
    ("step", "files", "name"),
    [
        ("sh a.sh", {"a.sh": "sh deep/b.sh", "deep/b.sh": "exit ${mode:-0}"}, "mode"),
        ("make -C deep", {"deep/Makefile": "all:\nifdef MODE\n\tfalse\nendif\n"}, "MODE"),
        ("cd deep; cmake -P a.cmake", {"deep/a.cmake": "if(DEFINED ENV{MODE})\nno()\nendif()"}, "MODE"),
        ("$DRYWARP_PYTHON -m a", {"a.py": "import os\nget = os.environ.get\nassert not get('MODE')"}, "MODE"),
        ("sh ./a", {"a": "! env | grep ^GTEST_"}, "GTEST_FILTER"),
    ],
    ids=["shell", "make", "cmake", "python", "runner"],
)
def test_a_variable_that_is_read_further_down_is_watched(tmp_path, step, files, name):
    if "cmake" in step:
        tool("cmake")
    project = Project(tmp_path, f'{CPU}[component.a]\nsteps.run = "{step}"', files)
    assert project.check().status == "passed"
    assert project.check(UNRELATED="1").reasons == {}
    report = project.check(**{name: "1"})
    assert (report.status, report.reasons) == ("failed", {"a on cpu": f"environment changed: {name}"})


def test_a_program_that_only_a_script_runs_is_watched(project):
    project.write({"drywarp.toml": f'{CPU}[component.a]\nsteps.run = "sh a.sh"', "a.sh": "mycc"})
    project.check()
    project.write({"../bin/mycc": "#!/bin/sh\nexit 1\n"})
    assert project.check().reasons == {"a on cpu": "toolchain changed: mycc"}


def test_the_packages_of_a_python_are_part_of_the_toolchain(project):
    site = "../lib/python3.12/site-packages"
    project.write({"drywarp.toml": f'{CPU}[component.a]\nsteps.run = "python"', "../bin/python": "#!/bin/sh"})
    project.check()
    project.write({f"{site}/torch-2.9.dist-info/RECORD": ""})
    assert project.check().reasons == {"a on cpu": "toolchain changed: python"}


def test_only_a_credential_may_change_unseen(tmp_path):
    project = Project(tmp_path, f'{CPU}[component.a]\nsteps.run = ": $API_TOKEN $TOKEN_FORMAT"')
    project.check(API_TOKEN="first token", TOKEN_FORMAT="float16")
    assert project.check(API_TOKEN="other token", TOKEN_FORMAT="float16").reasons == {}
    assert project.check(API_TOKEN="other token", TOKEN_FORMAT="float32").reasons == {
        "a on cpu": "environment changed: TOKEN_FORMAT"
    }


def test_sources_that_git_ignores_count_unless_a_step_or_a_tool_made_them(tmp_path):
    files = {".gitignore": "*.h\n*.log\nvendor/\nbuild/", "config.h": "", "vendor/v.c": ""}
    project = Project(tmp_path, f'{CPU}[component.a]\nsteps.run = "date +%N > version.h"', files)
    commit_all(project.root)
    project.check()
    project.write({"run.log": "", "build/CMakeCache.txt": "", "build/probe.c": ""})
    assert project.check().reasons == {}
    project.write({"config.h": "1", "vendor/v.c": "1"})
    assert project.check().reasons == {"a on cpu": "sources changed: config.h, vendor/v.c"}


@pytest.mark.parametrize("changed", ["../table.txt", "../include/a.h", "b/b.h"])
def test_data_and_header_folders_that_a_step_names_are_watched(tmp_path, changed):
    manifest = f"""{CPU}
        [component.a]
        paths = ["a/**"]
        steps.run = "cat ../table.txt >> $JOURNAL; : -I../include -I b"
        [component.b]
        paths = ["b/**"]
        """
    project = Project(tmp_path, manifest, {"../table.txt": "1", "../include/a.h": "", "b/b.h": ""})
    project.check("a")
    assert project.take_journal() == ["1"]
    assert project.check("a").reasons == {}
    project.write({changed: "22"})
    assert project.check("a").reasons["a on cpu"].endswith(changed)


def test_a_prebuilt_library_that_cmake_links_is_watched(tmp_path):
    lists = """
        cmake_minimum_required(VERSION 3.19)
        project(a C)
        add_executable(a a.c)
        target_link_libraries(a ${CMAKE_SOURCE_DIR}/../libf.a)
        """
    files = {"CMakeLists.txt": lists, "a.c": "int main(void) {}", "../libf.a": "!<arch>\n"}
    project = Project(tmp_path, f"{CPU}[component.a]\nsteps.cmake.install = false", files)
    tool("ninja")
    assert project.check().status == "passed"
    assert project.check().reasons == {}
    project.write({"../libf.a": "no archive ("})
    assert project.check().status == "failed"


def test_an_outside_header_that_is_edited_during_the_build_counts_the_next_time(tmp_path):
    lists = "cmake_minimum_required(VERSION 3.19)\nproject(a C)\nadd_library(a a.c)"
    manifest = f'{CPU}[component.a]\nsteps = [{{ cmake.install = false }}, {{ run = "sh edit.sh" }}]'
    files = {
        "CMakeLists.txt": lists,
        "a.c": '#include "../a.h"',
        "../a.h": "",
        "edit.sh": "echo bad > ../a.h",
    }
    project = Project(tmp_path, manifest, files)
    tool("ninja")
    assert project.check().status == "passed"
    assert project.check().status == "failed"


def test_a_copied_project_builds_in_its_own_folders(project, tmp_path):
    project.check()
    project.root = shutil.copytree(project.root, tmp_path / "copy")
    assert len(project.check().reasons) == 2


@pytest.fixture
def failing(tmp_path):
    made = Project(
        tmp_path,
        f"""{CPU}
        [component.a]
        steps = [
          {{ run = "echo build >> $JOURNAL; touch $DRYWARP_BUILD/made" }},
          {{ run = "echo test >> $JOURNAL; test -e $DRYWARP_BUILD/made; bash test.sh", name = "test" }},
          {{ run = "echo last >> $JOURNAL" }},
        ]
        """,
        {"test.sh": 'test -e "$JOURNAL.ok"'},
    )
    assert made.check().status == "failed"
    assert made.take_journal() == ["build", "test"]
    return made


def test_from_resumes_but_never_skips_a_step_that_has_not_passed(failing):
    assert failing.check("--from", 3).status == "failed"
    assert failing.take_journal() == ["test"]
    failing.journal.with_suffix(".ok").touch()
    assert failing.check("--from", "test").status == "passed"
    assert failing.take_journal() == ["test", "last"]
    assert failing.check().reasons == {}
    assert failing.check("--from", "tset")["error"]["hint"] == 'did you mean "test"?'


def test_a_resume_over_changed_sources_says_so_and_is_not_reused(failing):
    failing.write({"test.sh": "true"})
    assert "kept 1 step of an earlier run, perhaps from older sources" in failing.check("--from", 2).excused
    assert failing.take_journal() == ["test", "last"]
    failing.check()
    assert failing.take_journal() == ["build", "test", "last"]


def test_a_resume_never_meets_a_tree_of_another_toolchain(failing):
    assert "cannot resume" in failing.check("--from", 2, CC="gcc").reasons["a on cpu"]
    assert failing.take_journal() == ["build", "test"]


def test_a_resume_keeps_what_it_needs_until_the_next_check(failing):
    failing.edit(
        "drywarp.toml",
        "[component.a]",
        '[component.base]\nsteps.run = "echo base >> $JOURNAL"\n[component.a]',
    )
    failing.edit("drywarp.toml", "[component.a]", '[component.a]\nneeds = "base"')
    failing.check()
    failing.take_journal()
    failing.write({"test.sh": "true"})
    assert "base on cpu: --from kept 1 step" in failing.check("--from", "a:test").excused
    assert failing.take_journal() == ["test", "last"]
    failing.check()
    assert failing.take_journal() == ["base", "build", "test", "last"]
