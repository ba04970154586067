"""action.yml and the pre-commit hooks."""

import contextlib
import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from pre_commit.clientlib import load_manifest

from drywarp.cli.main import drywarp
from drywarp.generate.pins import ACTIONS
from tests.support.actions import Workflow, render
from tests.support.kernels import kernel, run
from tests.support.repository import HOSTILE, Repository
from tests.support.tools import tool

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
TARGET = '.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\n'
KERNELS = {
    "a b/good.s": TARGET + kernel("good", "s_nop 0"),
    "a b/deep/-bad.s": TARGET + kernel("bad", "global_load_dword v1, v0, s[0:1] | v_mov_b32 v2, v1"),
}


class WithTheAction(Workflow):
    """A job whose steps are the action's own, as a runner expands them."""

    def __init__(self, folder, given):
        self.inputs = {**{name: each["default"] for name, each in ACTION["inputs"].items()}, **given}
        steps = [{"uses": ACTIONS["checkout"]}, *map(dict, ACTION["runs"]["steps"])]
        steps[-1]["working-directory"] = render(steps[-1]["working-directory"], {"inputs": self.inputs})
        job = {
            "name": "job",
            "steps": steps,
            "outputs": {name: each["value"] for name, each in ACTION["outputs"].items()},
        }
        workflow = {True: {"push": {}}, "defaults": {"run": {"shell": "bash"}}, "jobs": {"job": job}}
        repo = Repository(folder / "repo", {**KERNELS, ".github/workflows/ci.yml": yaml.safe_dump(workflow)})
        env = {"GITHUB_ACTION_PATH": str(ROOT), "DRYWARP_CACHE": os.environ["DRYWARP_CACHE"]}
        super().__init__(repo, "ci.yml", "push", {}, env=env)
        self.job = self.run().ran["job"]

    def _context(self, job):
        return {**super()._context(job), "inputs": self.inputs}


def test_the_action_scans_globs_and_writes_reports(tmp_path):
    job = WithTheAction(
        tmp_path, {"scan": " **/*.s\r\n\n", "sarif": "out.sarif", "working-directory": "a b"}
    ).job
    assert (job.result, job.outputs["status"]) == ("failure", "failed")
    assert json.loads(Path(job.outputs["report"]).read_text())["coverage"]["kernels"] == 2
    assert "::error " in job.log
    assert list(tmp_path.glob("runs/*/work/a b/out.sarif"))


@pytest.mark.parametrize(
    ("given", "status"),
    [
        ({"scan": "a b/good.s"}, "passed"),
        ({"scan": "a b/good.s\n*.hsaco"}, "error"),
        ({"run": "true | true", "arch": "gfx950"}, "incomplete"),
        ({}, "error"),
        ({"scan": "a", "run": "true"}, "error"),
        (
            dict.fromkeys(("scan", "arch", "baseline", "sarif", "html", "extras", "python-version"), HOSTILE),
            "error",
        ),
    ],
)
def test_the_action_passes_only_what_was_checked_and_its_inputs_stay_text(tmp_path, given, status):
    job = WithTheAction(tmp_path, given).job
    assert (job.outputs["status"], job.result == "success") == (status, status == "passed")
    assert not list(tmp_path.rglob("pwned"))


def test_linters_accept_the_action(tmp_path):
    text = (ROOT / "action.yml").read_text()
    assert re.findall("uses: (.*)", text) == [ACTIONS["setup-uv"]]
    run(tool("zizmor"), "--offline", "--persona=pedantic", ROOT / "action.yml")
    run(tool("check-jsonschema"), "--builtin-schema", "vendor.github-actions", ROOT / "action.yml")
    for step in (each for each in ACTION["runs"]["steps"] if "run" in each):
        assert "${{" not in step["run"]
        run(tool("shellcheck"), "--shell=bash", "-", input=step["run"])
    step = {"uses": "./", "with": dict.fromkeys(ACTION["inputs"], "x")}
    workflow = {"on": "push", "jobs": {"job": {"runs-on": "ubuntu-latest", "steps": [step]}}}
    repo = Repository(
        tmp_path / "repo", {"action.yml": text, ".github/workflows/ci.yml": yaml.safe_dump(workflow)}
    )
    subprocess.run([tool("actionlint")], cwd=repo.root, check=True)


def test_the_hooks_run_what_they_say(tmp_path):
    scan, running = load_manifest(ROOT / ".pre-commit-hooks.yaml")
    Repository(tmp_path).write(KERNELS)
    files = [name for name in (*KERNELS, "notes.txt") if re.search(scan["files"], name)]
    with contextlib.chdir(tmp_path):
        done = CliRunner().invoke(drywarp, [*shlex.split(scan["entry"])[1:], *files], standalone_mode=False)
    assert (done.return_value, "register-hazard" in done.stdout) == (1, True)
    assert (running["entry"], running["pass_filenames"]) == ("drywarp run", False)
