"""The jobs of a lane's workflow."""

import json
from typing import Final

from drywarp.generate.steps import READ, TEMP, UNLESS_CANCELLED, Kit, secrets
from drywarp.generate.yaml_text import Yaml
from drywarp.manifest.records import TIMINGS_NAME, Lane
from drywarp.plan.gate import PLAN_FILE, PLAN_JOB
from drywarp.plan.matrices import Matrix, Stage

_PLANNED: Final = f"!cancelled() && needs.{PLAN_JOB}.result == 'success'"
_OUTPUTS: Final = f"needs.{PLAN_JOB}.outputs"
_BUILD: Final = "build.tar.zst"
_SARIF: Final = "drywarp.sarif"
_PAGE: Final = "drywarp.html"


def plan_job(kit: Kit, option: str, matrices: list[str]) -> Yaml:
    outputs = (*matrices, "everything", "opted-out")
    return {
        "name": "plan",
        **kit.job(kit.plain_machine, quick=True),
        "outputs": {name: _expression(f"steps.plan.outputs.{name}") for name in outputs},
        "steps": [
            *kit.start(kit.plain_machine, history=True),
            kit.run("Plan", f'drywarp plan{option} --json-file "$RUNNER_TEMP/{PLAN_FILE}"', named="plan"),
            kit.upload("report-plan", f"{TEMP}/{PLAN_FILE}", inputs={"if-no-files-found": "error"}),
        ],
    }


def matrix_job(kit: Kit, lane: Lane, option: str, matrix: Matrix, name: str, after: list[str]) -> Yaml:
    builds = matrix.stage is Stage.BUILD
    saved = kit.upload(
        "build-${{ matrix.key }}",
        f"{TEMP}/{_BUILD}",
        when="${{ !cancelled() && matrix.saves }}",
        inputs={"compression-level": 0, "retention-days": 3, "if-no-files-found": "error"},
    )
    logs = kit.upload(
        "logs-${{ matrix.key }}",
        kit.in_project(".drywarp/logs"),
        when=UNLESS_CANCELLED if matrix.advisory else "${{ failure() }}",
        inputs={"include-hidden-files": True, "if-no-files-found": "ignore"},
    )
    return {
        "name": "${{ matrix.name }}" + (" (advisory)" if matrix.advisory else ""),
        "needs": [PLAN_JOB, *after],
        # An empty matrix would fail the run. One build that fails holds up only the checks that use it.
        "if": _expression(f"{_PLANNED} && {_OUTPUTS}.{name} != ''"),
        "continue-on-error": matrix.advisory or None,
        "strategy": {"fail-fast": False, "matrix": {"include": _expression(f"fromJSON({_OUTPUTS}.{name})")}},
        **kit.job(matrix.machine),
        "steps": [
            *kit.start(matrix.machine, sources=True),
            _cache_step(kit, lane) if builds else None,
            kit.download({"name": "build-${{ matrix.uses }}", "path": TEMP}) if matrix.after else None,
            _check_step(kit, option, matrix),
            kit.upload("report-${{ matrix.key }}", f"{TEMP}/report", when=UNLESS_CANCELLED),
            saved if builds else None,
            logs,
        ],
    }


def gate_job(kit: Kit, name: str, required: list[str], download: Yaml) -> Yaml:
    needs = [PLAN_JOB, *required]
    # Not toJSON(needs), in which the plan's outputs can be larger than one variable may be.
    results = json.dumps({job: {"result": _expression(f"needs.{job}.result")} for job in needs})
    return {
        "name": name,
        "needs": needs,
        "if": "${{ always() }}",  # a skipped job would satisfy branch protection
        **kit.job(kit.plain_machine, quick=True),
        "steps": [
            *kit.start(kit.plain_machine),
            download,
            kit.run(
                "Every required job passed", 'drywarp gate "$RUNNER_TEMP/reports"', {"DRYWARP_NEEDS": results}
            ),
            kit.run("The generated files are fresh", "drywarp generate --check", when=UNLESS_CANCELLED),
        ],
    }


def report_job(kit: Kit, matrices: list[str], download: Yaml) -> Yaml:
    script = (
        'drywarp collect "$RUNNER_TEMP/reports" \\\n'
        f'  --sarif "$RUNNER_TEMP/{_SARIF}" --html "$RUNNER_TEMP/{_PAGE}" \\\n'
        f'  --timings "$RUNNER_TEMP/{TIMINGS_NAME}"\n'
    )
    upload = {
        # Code scanning takes a branch's alert for mended once an upload lacks it.
        "if": _expression(f"github.event_name == 'pull_request' || {_OUTPUTS}.everything == 'true'"),
        "continue-on-error": True,  # a private repository may have no code scanning
        "uses": kit.pins["upload-sarif"],
        "with": {"sarif_file": f"{TEMP}/{_SARIF}", "category": kit.file_stem("findings")},
    }
    scans = kit.manifest.ci.sarif
    return {
        "name": "report",
        "needs": [PLAN_JOB, *matrices],
        "if": _expression(_PLANNED),
        **kit.job(kit.plain_machine, quick=True),
        "permissions": {**READ, "actions": "read", "security-events": "write"} if scans else READ,
        "steps": [
            *kit.start(kit.plain_machine),
            download,
            kit.run("Collect", script),
            kit.upload("findings-and-timings", *(f"{TEMP}/{each}" for each in (_SARIF, _PAGE, TIMINGS_NAME))),
            upload if scans else None,
        ],
    }


def then_job(lane: Lane) -> Yaml | None:
    if not lane.then:
        return None
    granted = {scope.strip().lower(): access.value for scope, access in lane.then_permissions.items()}
    return {
        "name": "then",
        "needs": [PLAN_JOB, "gate"],
        "if": _expression(
            f"!cancelled() && needs.gate.result == 'success' && {_OUTPUTS}.opted-out == 'false'"
        ),
        "permissions": {**READ, **granted},
        "uses": lane.then,
        "secrets": secrets(lane.then_secrets),
    }


def _check_step(kit: Kit, option: str, matrix: Matrix) -> Yaml:
    env = {
        f"DRYWARP_RUN_{key.upper()}": _expression(f"matrix.{key}") for key in ("job", "only", "shard", "key")
    }
    lines = [
        f'drywarp check --job "$DRYWARP_RUN_JOB"{option}',
        '--only "$DRYWARP_RUN_ONLY" --shard "$DRYWARP_RUN_SHARD"',
        '--json-file "$RUNNER_TEMP/report/$DRYWARP_RUN_KEY.json"',
        f"--html .drywarp/logs/{_PAGE}",  # it goes with the logs, and only a job's own page has the code
    ]
    if matrix.stage is Stage.BUILD:
        env["DRYWARP_RUN_SAVES"] = "${{ matrix.saves || '' }}"
        lines.append(f'${{DRYWARP_RUN_SAVES:+--save-build "$RUNNER_TEMP/{_BUILD}"}}')
    elif matrix.after:
        lines.append(f'--use-build "$RUNNER_TEMP/{_BUILD}"')
    return kit.run("Check", " \\\n  ".join(lines) + "\n", {**env, **(secrets(matrix.machine.secrets) or {})})


def _cache_step(kit: Kit, lane: Lane) -> Yaml | None:
    """A release takes nothing from a cache, which a less trusted run may have written."""
    releases = (
        lane.then or lane.tags or any("release" in each.lower() for each in (*lane.events, *lane.branches))
    )
    if releases or not kit.manifest.ci.cache:
        return None
    stem = "drywarp-${{ matrix.key }}-"
    paths = "\n".join(map(kit.in_project, kit.manifest.ci.cache))
    return {
        "uses": kit.pins["cache"],
        "with": {"path": paths, "key": stem + "${{ github.sha }}", "restore-keys": stem},
    }


def _expression(text: str) -> str:
    return f"${{{{ {text} }}}}"
