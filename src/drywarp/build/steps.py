"""Runs one step through its driver. Drivers are imported on use, since an idle check needs none."""

from contextlib import suppress

from drywarp.build.recipe import Recipe
from drywarp.build.result import StepResult
from drywarp.build.running import RunningStep, StepStoppedError
from drywarp.build.surroundings import Surroundings
from drywarp.manifest.records import Backend
from drywarp.results.outcome import Coverage, Outcome, incomplete, merge
from drywarp.system.errors import MissingToolError
from drywarp.system.space import SpaceWatch


def run_step(recipe: Recipe, number: int, surroundings: Surroundings, space: SpaceWatch) -> StepResult:
    running = RunningStep(recipe, number, surroundings, space)
    if running.step.gpu and recipe.backend not in surroundings.gpus:
        reason = f"{running.title}: not run, since it needs a GPU and this machine has none"
        return StepResult(outcome=Outcome(coverage=Coverage(excused=(reason,))))

    stopped = True
    with suppress(StepStoppedError):
        try:
            _drive(running)
        except MissingToolError as error:
            running.outcomes.append(incomplete(f"{running.title}: {error}; {error.hint}"))
        else:
            _check_expectations(running)
            stopped = False
    space.read("\n".join(merge(running.outcomes).coverage.unchecked))
    # Once there are artifacts, their audit is the better witness.
    if recipe.backend in (Backend.HIP, Backend.CUDA) and (stopped or not recipe.has_artifacts):
        running.report(*running.archs.strays(recipe.archs, recipe.label))
    return surroundings.masker.record(
        StepResult(
            stopped=stopped,
            outcome=merge(running.outcomes),
            tests=running.tests.passed,
            warnings=running.warnings.warnings,
            ignored_options=tuple(running.ignored_options),
            used_options=tuple(running.used_options),
            compilers=tuple(running.compilers),
            scripts=tuple(running.scripts),
            inputs=(*running.compilers, *running.inputs),
        )
    )


def _drive(running: RunningStep) -> None:
    step = running.step
    if step.run is not None:
        from drywarp.build.shell import run_shell

        run_shell(running, step.run)
    elif step.emulate is not None:
        from drywarp.build.emulate import run_emulated

        run_emulated(running, step.emulate)
    elif step.launch:
        from drywarp.build.launch import run_launch

        run_launch(running, step.launch)
    elif step.cmake:
        from drywarp.build.cmake.driver import run_cmake

        run_cmake(running, step.cmake)
    elif step.bazel:
        from drywarp.build.bazel import run_bazel

        run_bazel(running, step.bazel)
    elif step.wheel:
        from drywarp.build.wheel import run_wheel

        run_wheel(running, step.wheel)
    elif step.inspect:
        from drywarp.build.inspection import run_inspect

        run_inspect(running, step.inspect)


def _check_expectations(running: RunningStep) -> None:
    if unmet := ", ".join(f'"{pattern}"' for pattern in running.expectations.unmet):
        running.fail(
            f"the output of {running.title} lacks {unmet}",
            fix="it succeeded without showing what `expect` asks for: see the log for what it did instead",
        )
