"""Runs a launch, and says what it found and what it covered."""

import math
from typing import Final

import numpy as np

from drywarp.emulator.driver.attempt import Result
from drywarp.emulator.driver.findings import findings_of, where
from drywarp.emulator.driver.task import Task
from drywarp.emulator.driver.verdict import run_launch
from drywarp.emulator.engine import state
from drywarp.emulator.engine.shadow import FOREIGN_ORDERED
from drywarp.emulator.memory import Memory
from drywarp.emulator.options import WORKGROUP_INSTRUCTIONS, Options
from drywarp.results.findings import Kind
from drywarp.results.outcome import Coverage, KernelRuns, Outcome, Scope, incomplete
from drywarp.system.text import counted

_CROWDED: Final = (
    f"has more than {FOREIGN_ORDERED} workgroups at one address; the earlier ones, once checked,"
    " were taken to be ordered as the later ones are"
)


def launch_outcome(task: Task, memory: Memory, options: Options) -> Outcome:
    subject = f"{task.artifact}: {task.kernel}"
    if math.prod(task.grid) > state.MOST_GROUPS:
        return incomplete(
            f"{subject} has more than {state.MOST_GROUPS:,} workgroups, which the emulator cannot number"
        )
    verdict = run_launch(task, memory, options)
    result = verdict.result
    has_run = result.counts[task.runnable] > 0
    options.print(result.output)
    runs = KernelRuns(
        artifact=task.artifact,
        arch=task.arch,
        kernel=task.kernel,
        executed=int(result.counts.sum()),
        instructions=len(has_run),
        reached=int(has_run.sum()),
        digest=task.digest,
        reached_mask=np.packbits(has_run, bitorder="little")[::-1].tobytes().hex() or "0",
    )
    reason = _unfinished(task, result, options)
    coverage = Coverage(
        kernels=1,
        instructions=runs.executed,
        launches=1,
        runs=(runs,),
        unchecked=(f"{subject} {reason}",) if reason else (),
        excused=() if options.checks else (f"{subject} ran with the checks off",),
        assumed=(f"{subject} {_CROWDED}",) if result.has_forgotten else (),
    )
    # A launch sees only the paths that its arguments take, so it cannot show that a scan's finding is gone.
    kinds = {each.kind for each in task.wordings.values() if each.kind} | {Kind.SHARED_RACE, Kind.GLOBAL_RACE}
    is_whole = options.checks and result.stop == state.FINISHED
    examined = frozenset(
        Scope(kind, task.artifact, task.arch) for kind in kinds - {Kind.REGISTER_HAZARD} if is_whole
    )
    return Outcome(findings=findings_of(task, memory, verdict), coverage=coverage, examined=examined)


def _unfinished(task: Task, result: Result, options: Options) -> str | None:
    if result.stop == state.UNSUPPORTED:
        site = task.site(result.stop_instruction)
        return f"reached `{site.instruction}` at {where(site)}: {task.refusal(result.stop_instruction)}"
    if result.stop == state.OVER_BUDGET:
        limit = counted(options.max_instructions or WORKGROUP_INSTRUCTIONS, "instruction")
        unended = "it had not ended" if options.max_instructions else "no workgroup had ended"
        return f"was stopped after {limit}, when {unended}; --max-instructions sets the limit"
    if result.stop == state.OUT_OF_MEMORY:
        return "needs more memory to check than this machine has"
    return None if result.stop == state.FINISHED else "was cut short, and the rest of the launch did not run"
