"""How CI systems mark their steps."""

from typing import Final

from drywarp.explain.rule import Cause, Family, Role

_start = Family(Role.STEP_START)
_failed = Family(Role.STEP_FAILED)
_stopped = Family(Role.STEP_STOPPED)
_lost = Family(Role.STEP_FAILED, Cause.INFRASTRUCTURE)
_clean_up = Family(Role.CLEAN_UP)
_end = Family(Role.JOB_END)

RULES: Final = (
    _lost(
        "runner-lost",
        r"^(Error: )?The runner has received a shutdown signal",
        r"^The (self-hosted |hosted )?runner.* lost communication with the server",
        r"^The hosted runner encountered an error",
        r"^We stopped hearing from agent",
        r"^ERROR: Job failed \(system failure\)",
        r"^(FATAL: )?java.nio.channels.ClosedChannelException$",
        r"^Agent went offline during the build",
        r"^Exited with status -1 \(agent lost\)",
        r"^(slurmstepd|srun): error: .*(DUE TO NODE FAILURE|DUE TO PREEMPTION|Node failure)",
        example="##[error]The runner has received a shutdown signal.",
        summary="the runner was lost",
    ),
    _stopped(
        "timed-out",
        r"^The (action|job|task) .*(has timed out|exceeded the maximum|ran longer than the maximum)",
        r"^No output has been received in the last",
        r"^Too long with no output",
        r"^ERROR: Job failed: execution took longer",
        r"^Build timed out \(after",
        r"^Cancelling nested steps due to timeout",
        r"^slurmstepd: error: .*DUE TO TIME LIMIT",
        example="##[error]The action 'Test' has timed out after 30 minutes.",
        summary="the step ran out of time",
    ),
    _stopped(
        "cancelled",
        r"^(Error: )?The [Oo]peration was canceled\.",
        r"^ERROR: Job failed: canceled",
        example="##[error]The operation was canceled.",
        summary="the step was cancelled or timed out",
    ),
    _stopped(
        "log-too-long",
        r"^The (job exceeded the maximum log length|log length has exceeded the limit)",
        example="The log length has exceeded the limit of 4 MB",
        summary="the log grew too long",
    ),
    _start("github-step", r"^##\[group\]Run ", r"^Post job cleanup\.", example="##[group]Run make"),
    _failed(
        "github-failed",
        r"^(Error: )?Process completed with exit code [1-9]",
        r"^Executing the custom container implementation failed",  # follows any failure, and proves nothing
        example="##[error]Process completed with exit code 2.",
    ),
    _end("github-end", r"^Cleaning up orphan processes", example="Cleaning up orphan processes"),
    _start(
        "travis-step",
        r"^travis_time:start:",
        r'^The command ".*" exited with 0\.',
        example="travis_time:start:0a1b2c3d",
    ),
    _failed(
        "travis-failed",
        r'^The command ".*" (failed and )?exited with [1-9]',
        r'" (exited with [1-9]\d*\.$|failed and exited with \d+ during )',  # a command of many lines
        r"^travis_fold:start:after_failure",
        r"^Done\. Your build exited with [1-9]",
        example='The command "make" exited with 2.',
    ),
    _end("travis-end", r"^Done\. Your build exited with 0", example="Done. Your build exited with 0."),
    _start(
        "gitlab-step",
        r'^Executing "(step|build)_script" stage',
        example='Executing "step_script" stage of the job script',
    ),
    _clean_up(
        "gitlab-clean-up",
        r"^Running after[_ ]script",
        r"^(Uploading artifacts|Saving cache) for \w+ job",
        r"^Cleaning up (project directory|file based)",
        example="Running after_script",
    ),
    _failed("gitlab-failed", r"^ERROR: Job failed", example="ERROR: Job failed: exit code 1"),
    _end("gitlab-end", r"^Job succeeded$", example="Job succeeded"),
    _start("azure-step", r"^##\[section\](Starting|Finishing): ", example="##[section]Starting: Build"),
    _failed(
        "azure-failed",
        r"^(Bash|Cmd\.exe|PowerShell|Script) (exited|failed) with (exit )?code",
        example="##[error]Bash exited with code '2'.",
    ),
    _failed(
        "jenkins-failed",
        r"^ERROR: script returned exit code",
        r"^Build step '.*' marked build as failure",
        r'^Stage ".*" skipped due to earlier failure',
        r"^Finished: FAILURE",
        example="ERROR: script returned exit code 2",
    ),
    _clean_up(
        "jenkins-clean-up",
        r"^\[Pipeline\] \{ \(Declarative: Post Actions\)",
        example="[Pipeline] { (Declarative: Post Actions)",
    ),
    _end("jenkins-end", r"^Finished: SUCCESS$", example="Finished: SUCCESS"),
    _failed(
        "command-failed",
        r"^Exited with code (exit status )?[1-9]",
        r"^Command exited with code [1-9]",
        r"Error: The command exited with status [1-9]",
        example="Exited with code exit status 1",
    ),
)
