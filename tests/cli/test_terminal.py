"""What every command shares: help, completion, verbosity and colour."""

import contextlib
import json
import os
import pty
import subprocess
import sys
import sysconfig
from importlib.metadata import version

import click
import pytest
from click.shell_completion import ShellComplete

from drywarp.cli import main
from tests.support.command import drywarp
from tests.support.project import CPU, Project
from tests.support.repository import Repository
from tests.support.tools import tool

MANIFEST = f"""{CPU}
[component.blas]
steps = [{{ run = "echo from-the-step $MY_TOKEN" }}]
[component.fft]
steps = [{{ run = "true" }}]
[lane.nightly]
[check.on-hardware]
component = "fft"
runner = "gpu-large"
steps = [{{ run = "false" }}]
"""
ASK = {
    "bash": 'eval "$(drywarp completion bash)"; COMP_WORDS=(drywarp check b) COMP_CWORD=2; '
    '_drywarp_completion drywarp; echo "${COMPREPLY[@]}"',
    "zsh": 'compdef() { :; }; compadd() { echo ${(P)@[-1]}; }; eval "$(drywarp completion zsh)"; '
    "words=(drywarp check b) CURRENT=3; _drywarp_completion",
    "fish": "drywarp completion fish | source; complete --do-complete 'drywarp check b'",
}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, MANIFEST)


def offered(*words):
    completer = ShellComplete(main.drywarp, {}, "drywarp", "_DRYWARP_COMPLETE")
    return [item.value for item in completer.get_completions(list(map(str, words[:-1])), words[-1])]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["sc"], ["scan", "schema"]),
        (["check", ""], ["blas", "fft", "on-hardware"]),
        (["-q", "package", "blas", "--target", ""], ["cpu"]),
        (["plan", "--lane", "n"], ["nightly"]),
        (["run", "--arch", "gfx"], ["gfx942", "gfx950"]),
        (["scan", "--arch", "gfx90a"], ["gfx90a"]),
        (["source", "b"], ["bisect", "bump"]),
        (["source", "bump", "--v"], ["--verbose"]),
        (["clean", "e"], ["emulator"]),
        (["chek", "--x"], []),
    ],
)
def test_completions(project, words, expected):
    assert offered("-C", project.root, *words) == expected


def test_a_broken_manifest_completes_nothing(project):
    project.write({"drywarp.toml": "[["})
    assert offered("-C", project.root, "check", "") == []


@pytest.mark.parametrize("shell", ASK)
def test_a_real_shell_completes_a_component(project, shell):
    env = {**os.environ, "PATH": f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}"}
    plain = {"bash": "--norc", "zsh": "-f", "fish": "--no-config"}[shell]
    command = [tool(shell), plain, "-c", ASK[shell]]
    assert subprocess.check_output(command, cwd=project.root, env=env, text=True).split() == ["blas"]


def test_every_command_has_help_and_the_common_options():
    context = click.Context(main.drywarp)
    commands = {name: main.drywarp.get_command(context, name) for name in main.COMMANDS}
    for name, command in (*commands.pop("source").commands.items(), *commands.items()):
        options = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
        assert {"--json", "-v", "-q"} <= {word for each in options for word in each.opts}, name
        assert all([command.help, *(each.help for each in options)]), name
    assert drywarp("--version").stdout.split()[-1] == version("drywarp")


def test_verbosity_before_or_after_the_command(project):
    def check(*words):
        return drywarp(*words, "blas", "--rebuild", cwd=project.root, env={"MY_TOKEN": "hunter22"})

    usual, quiet, verbose = check("check"), check("-v", "check", "-q"), check("-v", "check")
    assert (quiet.stderr, quiet.stdout.splitlines()) == ("", usual.stdout.splitlines()[-1:])
    assert "blas on cpu" in usual.stderr
    assert "blas on cpu | from-the-step ***" not in usual.stderr
    assert "blas on cpu | from-the-step ***" in verbose.stderr
    assert "\x1b" not in usual.stdout + usual.stderr


@pytest.mark.parametrize("env", [{}, {"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_a_terminal_gets_colour_unless_it_is_refused(project, env):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "drywarp", "check", "blas"]
    settings = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **env}
    with subprocess.Popen(command, cwd=project.root, env=settings, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk
    assert b"1 job passed" in shown
    assert (b"\x1b" in shown) == (not env)


def test_a_check_that_is_left_to_a_gpu_runner_is_named_in_the_verdict(project, monkeypatch):
    monkeypatch.setattr("drywarp.cli.check.gpus_here", frozenset)
    folder = Repository(project.root)
    verdict = folder.run("check", "fft").stdout.splitlines()[-1]
    assert verdict.endswith("left to runners with a GPU: check on-hardware on cpu.")
    assert "gpu-large" in folder.json("check", "fft")["coverage"]["excused"][0]
    assert folder.run("check", "blas").stdout.endswith("othing unchecked.\n")


def test_the_programs_own_options_are_not_drywarps():
    done = drywarp("run", "--arch", "nonsense", "--", "true", "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert json.loads(drywarp("completion", "--json", env={"SHELL": "/bin/zsh"}).stdout)["shell"] == "zsh"
