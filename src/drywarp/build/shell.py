"""The `run` step."""

from collections.abc import Sequence

from drywarp.build.environment import append, link_with_cuda
from drywarp.build.failures import Command
from drywarp.build.output.runners import TestRun, discount_hollow_tests
from drywarp.build.running import RunningStep, StepStoppedError
from drywarp.build.script import runners_in
from drywarp.build.testing import found_no_tests, judge_tests
from drywarp.build.tools import GPU_RUNTIMES, HOST_RUNTIMES, runtime_folders
from drywarp.build.variables import expand_known
from drywarp.results.outcome import Status, incomplete
from drywarp.system.text import counted


def run_shell(running: RunningStep, script: str) -> None:
    command = attempt_script(running, script)
    judge_script(running, script, command, running.tests.runs)


def attempt_script(
    running: RunningStep, script: str, wrapper: Sequence[str] = (), phase: str = ""
) -> Command:
    recipe = running.recipe
    runtimes = (*GPU_RUNTIMES[recipe.backend], *HOST_RUNTIMES)
    append(running.env, "LD_LIBRARY_PATH", runtime_folders(recipe, running.env, runtimes))
    link_with_cuda(recipe, running.env)
    running.set_defaults({"CTEST_OUTPUT_ON_FAILURE": "1"})  # or the log lacks the real error
    bash = ["bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "-c", script]
    command = running.attempt([*wrapper, *bash], phase, shown=script)
    running.archs.read_script(expand_known(script, running.env))
    return command


def judge_script(running: RunningStep, script: str, command: Command, runs: Sequence[TestRun]) -> None:
    recipe, tests = running.recipe, running.tests
    if not command.succeeded and not found_no_tests(runs, command):
        failed = sum(run.failed for run in runs)
        lacks_gpu = recipe.backend not in running.surroundings.gpus and not command.ended.limit
        if not lacks_gpu or tests.gpu_complaints < max(failed, 1):
            running.give_up(command)
        what = counted(failed, "test") if failed else "it"
        reason = f"{command.title}: not run, since {what} needed a GPU and this machine has none"
        running.outcomes.append(incomplete(f"{reason} (see {command.log}); `gpu = true` skips such a step"))
        raise StepStoppedError
    discount_hollow_tests(runs)
    running.outcomes.append(outcome := judge_tests(runs, command))
    for runner in sorted(runners_in(script)) if not runs else ():
        running.outcomes.append(
            incomplete(f"{command.title}: {runner} printed no results, so none were read")
        )
    if outcome.status is Status.FAILED or not command.succeeded:
        raise StepStoppedError
