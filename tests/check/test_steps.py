"""Order, failure, limits and settings of `run` steps, through the command."""

import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from tests.support.command import drywarp
from tests.support.project import CPU, Project, details, is_running


def test_a_failure_stops_its_dependants_and_nothing_else(tmp_path):
    project = Project(
        tmp_path,
        f"""{CPU}
        [component]
        bad.steps = [{{ run = "cc -Wall -c bad.c -o $DRYWARP_OUT/bad.o | cat" }}, {{ run = "env >$JOURNAL" }}]
        user = {{ needs = "bad", steps = {{ run = "echo user >> $JOURNAL" }} }}
        free.steps = {{ run = "echo free >> $JOURNAL" }}
        """,
        {"bad.c": "int f(void) { int idle; return 0; }\nint g(void) { return tile_k; }\n"},
    )
    report = project.check()
    assert report.jobs == {"bad/cpu": "failed", "user/cpu": "incomplete", "free/cpu": "passed"}
    assert project.take_journal() == ["free"]
    (finding,) = report.of_kind("step-failed")
    assert finding["message"].startswith("bad.c:2:22: error:")
    assert details(finding)["command"] == "cc -Wall -c bad.c -o $DRYWARP_OUT/bad.o | cat"
    assert details(finding)["cause"].startswith("code")
    log, line = details(finding)["log"].split(":")
    assert (project.root / log).read_text().split("\n")[int(line) - 1] == finding["message"]
    assert "step 2 of 2" in report.unchecked


def test_independent_steps_overlap_within_the_jobs(tmp_path):
    meet = "echo $DRYWARP_JOBS >> $JOURNAL; until [ $(wc -l < $JOURNAL) -ge 2 ]; do sleep 0.02; done"
    steps = f'{{ run = "{meet}", timeout = 30 }}'
    project = Project(tmp_path, f"{CPU}[component.a]\nsteps = {steps}\n[component.b]\nsteps = {steps}")
    assert project.check("--jobs", 5).status == "passed"
    assert sorted(project.take_journal()) == ["2", "3"]

    alone = '{ run = "echo in >> $JOURNAL; sleep 0.1; echo out >> $JOURNAL" }'
    project.write({"drywarp.toml": f"{CPU}[component.a]\nsteps = {alone}\n[component.b]\nsteps = {alone}"})
    project.check("--jobs", 1)
    assert project.take_journal() == ["in", "out", "in", "out"]


def test_settings_reach_steps_as_text(tmp_path):
    project = Project(
        tmp_path / "é b",
        """
        target.mi = { backend = "HIP", arch = ["GFX942", "gfx950"], env = { ODD = "$(touch x) 'a' $ORIGIN $${Y}" } }
        profile.single.env.BITS = 32
        component.my-lib.steps = { run = 'mkdir "$DRYWARP_OUT/deep"; touch "$DRYWARP_OUT/deep/libx.so"' }
        [component.app]
        needs = "my-lib"
        profiles = "single"
        env = { BITS = 64, NAME = "f${BITS}-${DRYWARP_TARGET}" }
        steps = { run = 'env > "$DRYWARP_OUT/env"' }
        """,
    )
    assert project.check("app").status == "passed"
    env = dict(line.partition("=")[::2] for line in project.out("mi~single/app/env").read_text().splitlines())
    library = str(project.out("mi/my-lib"))
    assert env["ODD"] == "$(touch x) 'a' $ORIGIN ${Y}"
    assert (env["DRYWARP_ARCH"], env["DRYWARP_BACKEND"], env["NAME"]) == ("gfx942;gfx950", "hip", "f32-mi")
    assert env["DRYWARP_OUT_MY_LIB"] == env["CMAKE_PREFIX_PATH"].split(":")[0] == library
    assert f"{library}/deep" in env["LD_LIBRARY_PATH"].split(":")


REFUSED = {
    "variable": ('artifacts = "${DRYWARP_ARHC}"', "drywarp.toml:6: ${DRYWARP_ARHC} is not set"),
    "together": ('env.A = 1\ntogether = ["A", "B"]', "A must be set together with B"),
    "require": ('env.MODE = "fast"\nrequire.MODE = "safe"', 'requires MODE to be "safe"'),
    "pattern": ('paths = "!"', "'!'"),
    "arch": ('[target.t]\nbackend = "cuda"\narch = "gfx942"', "drywarp.toml:8: gfx942 is not a cuda"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_bad_settings_are_refused_before_anything_builds(text, message, tmp_path):
    first = '[component.first]\nsteps = { run = "echo ran >> $JOURNAL" }\n'
    project = Project(tmp_path, f"{CPU}{first}[component.a]\n{text}")
    assert message in project.check()["error"]["message"]
    assert project.take_journal() == []


INCOMPLETE = {
    "emulate": ('steps = { emulate = "true" }', "no kernel was launched"),
    "compiler": ('steps = { run = "clang++-99 -c k.hip" }', "a tool is missing"),
    "version": ('tools.bash = ">=99"\nsteps = { run = "echo ran >> $JOURNAL" }', "bash >=99 is required"),
    "tool": ('tools.absent = "*"\nsteps = { run = "echo ran >> $JOURNAL" }', "absent is not installed"),
    "artifact": (
        'artifacts = "lib/k.txt"\nsteps = { run = "touch $DRYWARP_OUT/k.txt" }',
        'matches nothing in .drywarp/out/cpu/a; did you mean "k.txt"?',
    ),
    "nothing": ("", "no steps"),
}


@pytest.mark.parametrize(("text", "reason"), INCOMPLETE.values(), ids=INCOMPLETE)
def test_what_could_not_be_checked_is_incomplete(text, reason, tmp_path):
    project = Project(tmp_path, f"{CPU}[component.a]\n{text}")
    report = project.check()
    assert (report.status, report["findings"], project.take_journal()) == ("incomplete", [], [])
    assert reason in report.unchecked


def test_expect_reads_the_output_and_not_the_command(tmp_path):
    steps = 'steps = { run = "echo backend: ref # zen", expect = ["backend: \\\\w+", "zen"] }'
    finding = Project(tmp_path, f"{CPU}[component.a]\n{steps}").check().only("step-failed")
    assert finding["message"].endswith('lacks "zen"')


def test_a_flood_ends_at_its_limit_with_a_bounded_log(tmp_path):
    steps = 'steps = { run = "setsid sleep 600 & echo $! > $JOURNAL; yes", timeout = "1s" }'
    project = Project(tmp_path, f"{CPU}[component.a]\n{steps}")
    finding = project.check().only("step-failed")
    assert "limit" in finding["message"]
    assert (project.root / details(finding)["log"]).stat().st_size < 42 << 20
    assert not is_running(*project.take_journal())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name)
def test_an_interrupted_check_leaves_no_child_and_no_false_pass(number, tmp_path):
    script = (
        "touch $DRYWARP_OUT/half; [ -e $JOURNAL.go ] && exit 1; setsid sleep 600 & echo $! > $JOURNAL; wait"
    )
    project = Project(tmp_path, f'{CPU}[component.a]\nsteps = {{ run = "{script}" }}')
    # A shell starts its background jobs with SIGINT ignored, and this test would then hang.
    arguments = ["env", "--default-signal=INT", sys.executable, "-m", "drywarp", "check"]
    with subprocess.Popen(arguments, cwd=project.root, env=os.environ | project.env) as check:
        wait_until(lambda: project.journal.exists() and project.journal.read_text())
        check.send_signal(number)
    (child,) = project.take_journal()
    if number == signal.SIGKILL:
        wait_until(lambda: not is_running(child))
    assert (check.returncode, is_running(child)) == (-9 if number == signal.SIGKILL else 130, False)
    project.journal.with_suffix(".go").touch()
    assert project.check().status == "failed"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("script", "ending"),
    [
        ("exit 4", "exited with 4, and printed nothing"),
        ("echo starting; kill -SEGV $$", "exited with 139 (SIGSEGV), after printing: starting"),
    ],
)
def test_a_step_that_gives_no_reason_is_reported_by_how_it_ended(tmp_path, script, ending):
    report = Project(tmp_path, f'{CPU}[component.a]\nsteps.run = "{script}"').check()
    assert report.only("step-failed")["message"] == f"a on cpu, step 1 of 1 (run) {ending}"


def test_a_rule_that_cannot_work_is_refused_before_anything_runs(tmp_path):
    rule = '[[explain.rule]]\nname = "n"\ncause = "code"\npattern = "(?<=a)b"'
    project = Project(tmp_path, f'{CPU}[component.a]\nsteps.run = "echo ran > $JOURNAL"\n{rule}')
    assert project.check()["error"]["message"].startswith('drywarp.toml:8: the explain rule "n" has a bad')
    assert project.take_journal() == []


def test_options_with_no_cmake_step_have_no_effect(tmp_path):
    project = Project(tmp_path, f'{CPU}[component.a]\noptions.FAST = true\nsteps.run = "true"')
    assert project.check().only("ignored-option")["message"].startswith("FAST=ON had no effect")


def test_secrets_reach_the_step_but_no_log_or_report(tmp_path):
    project = Project(
        tmp_path,
        f"""{CPU}secrets = ["DEPLOY"]
        [component.a]
        steps = {{ run = 'test ${{#DEPLOY}} = 10; echo "k.c:1:1: error: $DEPLOY and $HF_TOKEN"; false' }}
        """,
    )
    secrets = {"DEPLOY": "hunter-two", "HF_TOKEN": "hf_abcdefgh"}
    done = drywarp("check", "--junit", "j.xml", "--sarif", "s.json", cwd=project.root, env=secrets)
    assert "k.c:1:1: error: *** and ***" in done.stdout
    written = [path.read_text() for path in project.root.rglob("*") if path.is_file()]
    assert not [
        text for text in (done.stdout, done.stderr, *written) for each in secrets.values() if each in text
    ]


def test_checks_use_their_component_s_outputs_and_advice_never_blocks(tmp_path):
    project = Project(
        tmp_path,
        f"""{CPU}
        [component.a]
        steps = {{ run = "echo out > $DRYWARP_OUT/f; echo tree > $DRYWARP_BUILD/f" }}
        artifacts = "f"
        [check]
        same = {{ component = "a", job = "same", steps = {{ run = "cat $DRYWARP_BUILD/f >> $JOURNAL" }} }}
        own = {{ component = "a", steps = {{ run = "test ! -e $DRYWARP_BUILD/f; cat $DRYWARP_OUT/f >> $JOURNAL" }} }}
        lint = {{ advisory = true, steps = [{{ run = "false" }}, {{ run = "true" }}] }}
        """,
    )
    report = project.check()
    assert report.status == "passed"
    assert report.jobs == {"a/cpu": "passed", "check:own/cpu": "passed", "check:lint": "failed"}
    assert report.only("step-failed")["severity"] == "warning"
    assert sorted(project.take_journal()) == ["out", "tree"]
    assert project.check("--job", "check:own/cpu").jobs == {"check:own/cpu": "passed"}


def test_a_project_s_own_rule_explains_its_failure(tmp_path):
    rule = '[[explain.rule]]\nname = "licence"\npattern = "no seats left"\ncause = "infrastructure"\n'
    project = Project(tmp_path, f'{CPU}{rule}[component.a]\nsteps = {{ run = "echo no seats left; false" }}')
    assert details(project.check().only("step-failed"))["cause"] == "infrastructure (rule licence)"


def test_a_terminal_shows_what_a_step_is_printing(tmp_path):
    script = "echo compiling [b]gemm; until [ -e $JOURNAL ]; do sleep 0.02; done"
    project = Project(tmp_path, f'{CPU}[component.a]\nsteps = {{ run = "{script}", timeout = 30 }}')
    screen, terminal = pty.openpty()
    env = os.environ | project.env | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(
        [sys.executable, "-m", "drywarp", "check"], cwd=project.root, env=env, stderr=terminal
    ) as check:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # once the other end is closed
            while chunk := os.read(screen, 4096):
                if b"compiling [b]gemm" in (shown := shown + chunk):
                    project.journal.touch()
    os.close(screen)
    assert check.returncode == 0
