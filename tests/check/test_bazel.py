"""With real Bazel, offline: the rules below need nothing from outside."""

import os
from pathlib import Path

from tests.support.bazel import BAZELRC, served
from tests.support.project import CPU, Project
from tests.support.tools import tool

FILES = {
    "WORKSPACE": "",
    ".bazelrc": f"{BAZELRC}build:loud --define=word=LOUD",
    "rules.bzl": """
        def _script_test(ctx):
            script = ctx.actions.declare_file(ctx.label.name + ".sh")
            ctx.actions.write(script, "#!/bin/sh\\n" + ctx.attr.text, is_executable = True)
            return DefaultInfo(executable = script)

        script_test = rule(_script_test, attrs = {"text": attr.string()}, test = True)
    """,
    "lib/BUILD": """
        genrule(name = "word", srcs = ["in.txt"], outs = ["word.txt"], cmd = "(cat $<; echo $(word)) > $@")
    """,
    "lib/in.txt": "one\n",
    "broken/BUILD": """
        genrule(name = "object", srcs = ["k.c"], outs = ["k.o"], cmd = "cc -c $< -o $@")
    """,
    "broken/k.c": "int k(void) { return tile_k; }\n",
    "tests/BUILD": """
        load("//:rules.bzl", "script_test")
        script_test(name = "good", text = "true")
        script_test(name = "hollow", text = "echo '<testsuites/>' > $XML_OUTPUT_FILE")
    """,
    "empty/BUILD": "",
    "BUILD": "",
    ".drywarp/sources/other/BUILD": "not(part of this workspace",
}


def bazel_project(folder, components):
    project = Project(folder, f"{CPU}[component]\n{components}", FILES)
    project.env["PATH"] = f"{os.environ['PATH']}:{Path(tool('bazel')).parent}"
    return project


def processes_in(folder):
    def command_line(process):
        try:
            return (process / "cmdline").read_bytes()
        except OSError:
            return b""

    return [each for each in Path("/proc").glob("[0-9]*") if os.fsencode(folder) in command_line(each)]


def test_build_collects_outputs_and_leaves_no_server(tmp_path):
    step = 'steps.bazel = { build = "//lib:${NAME}", configs = "loud" }'
    project = bazel_project(tmp_path, f'a = {{ env.NAME = "word", artifacts = "word.txt", {step} }}')
    assert project.check().status == "passed"
    assert project.out("cpu/a/word.txt").read_text() == "one\nLOUD\n"
    assert processes_in(tmp_path) == []
    assert list(project.root.glob("bazel-*")) == []

    (base,) = tmp_path.glob("cache/drywarp/bazel/*/execroot")
    project.write({"lib/in.txt": "two\n"})
    assert project.check().reasons == {"a on cpu": "sources changed: lib/in.txt"}
    assert project.out("cpu/a/word.txt").read_text() == "two\nLOUD\n"
    assert list(tmp_path.glob("cache/drywarp/bazel/*/execroot")) == [base]


CASES = {  # the step, its status, and words in the report
    "query": ('query = "kind(genrule, //...)"', "passed", "2 targets found, but a query compiles nothing"),
    "empty-query": ('query = "//empty:all"', "incomplete", "//empty:all matches no target"),
    "empty-build": ('build = "//empty:all"', "incomplete", "(bazel build): //empty:all matches no target"),
    "broken": ('build = "//broken:object"', "failed", "broken/k.c:1:22: error:"),
    "test": ('test = "//tests:good"', "passed", "'tests': 1"),
    "hollow-test": (
        'test = "//tests:hollow"',
        "incomplete",
        "hollow-test on cpu, step 1 of 1 (bazel test): no test ran",
    ),
    "no-test": (
        'test = "//empty:all"',
        "incomplete",
        "no-test on cpu, step 1 of 1 (bazel test): no test ran",
    ),
}


def test_what_bazel_did_is_read_and_not_guessed(tmp_path):
    components = "".join(f"{name}.steps.bazel = {{ {case[0]} }}\n" for name, case in CASES.items())
    project = bazel_project(tmp_path, components)
    with served(project.root, tmp_path / "server") as path:
        report = project.check(PATH=path)
    assert report.jobs == {f"{name}/cpu": case[1] for name, case in CASES.items()}
    assert [words for *_, words in CASES.values() if words not in str(report)] == []
