"""What `generate` writes, judged by the tools that GitHub's users judge it with."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from drywarp.generate import workflows
from drywarp.system.errors import DrywarpError
from tests.support.repository import HOSTILE, Repository
from tests.support.tools import tool

CASES = Path(__file__).parents[1] / "cases"
SMALL = """target.cpu.backend = "cpu"
component.a.steps.run = "make"
component.b = { needs = "a", steps.run = "make b" }
"""
QUOTED = f"'''{HOSTILE}'''"
EVERYTHING = f"""
ci = {{ drywarp = "drywarp @ git+https://example.com/drywarp@{"a" * 40}", bump-token = "BOT", prefix = "gpu" }}
policy.sections = [{QUOTED}]
source.a = {{ git = "git@github.com:a/a.git", patches = "patches" }}
source.b = {{ git = "b", patches = "patches" }}
target."1e3" = {{ backend = "hip", arch = "gfx942", container = "rocm/dev:7.0", skip-branches = {QUOTED} }}
component."größe+" = {{ shards = 300, artifacts = {QUOTED}, labels = {QUOTED}, paths = {QUOTED}, steps.run = {QUOTED} }}
check.real = {{ component = "größe+", runner = ["it's \\"gpu\\" $(x)"], advisory = true, until = 2030-01-01 }}
check.lint = {{ container = "alpine:3.22", steps = {{ name = {QUOTED}, run = "true" }} }}
lane.on = {{ events = ["pull_request", "push"], branches = ["main", "release/**"], skip-branches = {QUOTED} }}
lane.heads = {{ cron = "0 4 * * MON-FRI", sources = "head" }}
lane.pins = {{ events = "schedule", sources = "bump" }}
lane.manual.sources = "bisect"
lane.ship = {{ events = "release", then = "./.github/workflows/publish.yaml", then-permissions.contents = "write" }}
"""
MANIFESTS = {
    **{
        path.stem: path.read_text() for path in (*CASES.glob("manifests/*.toml"), CASES / "plan/drywarp.toml")
    },
    "everything": EVERYTHING,
    "only-pins": 'source.a.git = "a"\nlane.nightly = { events = "schedule", sources = "bump" }',
}
CALLED = "on: workflow_call\njobs:\n  publish:\n    runs-on: ubuntu-latest\n    steps: [{run: echo}]\n"


def generated(folder, manifest=SMALL, files=None):
    repo = Repository(folder, {"drywarp.toml": manifest.encode(), **(files or {})})
    assert repo.json("generate")["status"] == "passed"
    return repo


def snapshot(repo):
    files = (path for path in repo.root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path: path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    called = {".github/workflows/publish.yaml": CALLED}
    return {name: generated(tmp_path_factory.mktemp(name), text, called) for name, text in MANIFESTS.items()}


def workflows_of(*repos):
    return [path for repo in repos for path in sorted(repo.root.glob(".github/workflows/*.yml"))]


def passes(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", MANIFESTS)
def test_actionlint_and_shellcheck(projects, name):
    passes(
        tool("actionlint"),
        "-shellcheck",
        tool("shellcheck"),
        *workflows_of(projects[name]),
        cwd=projects[name].root,
    )
    assert projects[name].json("generate", "--check")["status"] == "passed"


def test_zizmor_and_the_schema(projects):
    files = workflows_of(*projects.values())
    assert len(files) > len(projects)
    passes(tool("zizmor"), "--offline", "--strict-collection", *files)
    passes(tool("check-jsonschema"), "--builtin-schema", "vendor.github-workflows", *files)


def test_names_pins_permissions_and_no_foreign_text(projects):
    for path in workflows_of(*projects.values()):
        document = yaml.safe_load(text := path.read_text())
        assert (document["name"], document["permissions"]) == (path.stem, {})
        assert all(re.search("^[.]/|@[0-9a-f]{40}$", each) for each in re.findall(r"uses: (\S+)", text))
        writers = {name for name, job in document["jobs"].items() if "write" in job["permissions"].values()}
        assert writers <= {"report", "propose", "then"}
        assert "pwned" not in text
        assert not re.search(
            r"\$\{\{",
            "".join(
                step.get("run", "") for job in document["jobs"].values() for step in job.get("steps", ())
            ),
        )


def test_a_gpu_check_gets_its_runners_and_devices_and_secrets_stay_with_their_target(projects):
    jobs = yaml.safe_load((projects["everything"].root / ".github/workflows/gpu-on.yml").read_text())["jobs"]
    assert jobs["advisory-check"]["runs-on"] == 'it\'s "gpu" $(x)'
    assert "/dev/kfd" in jobs["advisory-check"]["container"]["options"]
    assert jobs["gate"]["needs"] == ["plan", "build", "check-real", "lint", "check-scan", "check-scan_2"]
    jobs = yaml.safe_load((projects["pjrt-artifacts"].root / ".github/workflows/drywarp-pr.yml").read_text())[
        "jobs"
    ]
    assert [name for name, job in jobs.items() if "secrets." in str(job)] == ["build-cpu"]


def test_check_writes_nothing_and_shows_a_diff_for_each_kind_of_file(tmp_path):
    repo = generated(tmp_path)
    repo.write(
        {
            "drywarp.toml": SMALL.replace("make b", "ninja").replace("component.b", "component.c")
            + 'ci.runner = "x"'
        }
    )
    before = snapshot(repo)
    report = repo.json("generate", "--check")
    assert (report["status"], snapshot(repo)) == ("failed", before)
    diffs = {each["message"]: each["details"][0]["text"] for each in report["findings"] if each["details"]}
    assert "+    runs-on: x" in diffs[".github/workflows/drywarp-ci.yml is stale"]
    assert "+ninja" in diffs[".agents/skills/build-c/SKILL.md is missing"]
    assert {"AGENTS.md is stale", ".agents/skills/build-b/flow.mmd is no longer needed"} < set(diffs)
    repo.run("generate")
    assert sorted(os.listdir(tmp_path / ".agents/skills")) == ["build-a", "build-c"]  # noqa: PTH208
    repo.write({name: data.replace(b"\n", b"\r\n") for name, data in snapshot(repo).items()})
    assert repo.json("generate", "--check")["status"] == "passed"


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("latin-1", "\n")]
)
def test_text_outside_the_marks_keeps_its_bytes(tmp_path, encoding, end):
    head, tail = f"# Größe  {end}Keep `<!-- drywarp:end -->`.", f"{end}{end}Und danach\t"
    repo = generated(tmp_path, files={"AGENTS.md": head.encode(encoding)})
    page = tmp_path / "AGENTS.md"
    repo.write(
        {
            "AGENTS.md": (page.read_bytes().decode(encoding) + tail).encode(encoding),
            "drywarp.toml": SMALL + "component.new = {}",
        }
    )
    repo.run("generate")
    text = page.read_bytes().decode(encoding)
    assert text.startswith(head)
    assert text.endswith(tail)
    assert text.count("`drywarp check new`") == 1
    assert text.count("\n") == text.count(end)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_marks_in_a_code_block_are_someone_s_example(tmp_path, end):
    mine = end.join(
        ["```x``` and", "````", "<!-- drywarp:begin -->", "```", "<!-- drywarp:end -->", "````", ""]
    )
    repo = generated(tmp_path, files={"AGENTS.md": mine.encode()})
    page = (tmp_path / "AGENTS.md").read_bytes().decode()
    assert (page.startswith(mine), "`drywarp check a`" in page) == (True, True)
    assert repo.json("generate", "--check")["status"] == "passed"


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"AGENTS.md": "<!-- drywarp:begin -->\nmine"}, "once each"),
        ({".github/workflows/drywarp-ci.yml": "mine"}, "in the way"),
        (
            {"drywarp.toml": SMALL + 'target.cpu.container = "${{ github.head_ref }}"'},
            "cannot go into a workflow",
        ),
        ({"drywarp.toml": SMALL + 'target.cpu.runner = "a\\nb"'}, "cannot go into a workflow"),
        ({"drywarp.toml": SMALL + 'target.cpu.setup = "a/b@v1"'}, "cannot go into a workflow"),
        ({"drywarp.toml": SMALL + 'lane.a.events = "pull_request_target"'}, "cannot hold"),
        ({"drywarp.toml": SMALL + 'lane.a.cron = "0 24 * * *"'}, "no schedule"),
        ({"drywarp.toml": SMALL + 'ci.actions.checkout = "v4"'}, "no exact revision"),
        ({"drywarp.toml": SMALL + 'ci.skills = "../x"'}, "out of the project"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, files, complaint):
    repo = Repository(tmp_path, {"drywarp.toml": SMALL, **files})
    before = snapshot(repo)
    with pytest.raises(DrywarpError, match=complaint):
        repo.run("generate")
    assert snapshot(repo) == before


def test_other_people_s_files_stay(tmp_path):
    mine = {
        ".github/actionlint.yaml": "# mine",
        ".github/workflows/drywarp-x.yml": "",
        ".agents/skills/x/SKILL.md": "x",
    }
    repo = generated(tmp_path, SMALL + 'ci.runner = "big"', mine)
    assert {name: (tmp_path / name).read_text() for name in mine} == mine
    assert "actionlint does not know the runner labels big" in repo.run("generate").stdout


def test_a_copy_of_a_generated_file_is_someone_s_own(tmp_path):
    repo = generated(tmp_path)
    copies = {
        ".github/workflows/mine.yml": ".github/workflows/drywarp-ci.yml",
        ".agents/skills/mine/SKILL.md": ".agents/skills/build-a/SKILL.md",
    }
    repo.write({copy: (tmp_path / original).read_bytes() for copy, original in copies.items()})
    assert repo.json("generate")["removed"] == []


def test_where_drywarp_and_the_actions_come_from(tmp_path, monkeypatch):
    def text():
        return (tmp_path / ".github/workflows/drywarp-ci.yml").read_text()

    monkeypatch.setattr(workflows, "installed_requirement", lambda: None)
    repo = generated(tmp_path, SMALL + f'ci.actions."actions/checkout" = "{"b" * 40} # v9"')
    assert f"uses: actions/checkout@{'b' * 40} # v9\n" in text()
    assert "${{ vars.DRYWARP_REQUIREMENT }}" in text()
    assert [each["severity"] for each in repo.json("generate")["findings"]] == ["warning"]
    installed = f"drywarp @ git+https://example.com/drywarp@{'c' * 40}"
    monkeypatch.setattr(workflows, "installed_requirement", lambda: installed)
    assert repo.json("generate", "--check")["status"] == "passed"  # as on the runner
    assert (repo.json("generate")["findings"], installed in text()) == ([], True)


def test_two_manifests_in_one_repository_keep_their_own_workflows(tmp_path):
    top = generated(tmp_path, files={"gpu/drywarp.toml": SMALL})
    for project in (Repository(tmp_path / "gpu"), top):
        project.run("generate")
    assert [path.name for path in workflows_of(top)] == ["drywarp-ci.yml", "drywarp-gpu-ci.yml"]
    assert "working-directory: gpu" in workflows_of(top)[1].read_text()


def test_the_playbook_s_commands_build_the_project_and_a_need_is_a_sub_flow(tmp_path):
    tool("cmake")
    manifest = SMALL.replace(
        'a.steps.run = "make"', """a.steps.cmake.options.WORD = '${DRYWARP_JOBS} "$HOME" `x`'"""
    )
    project = """
        cmake_minimum_required(VERSION 3.19)
        project(a NONE)
        file(WRITE ${CMAKE_BINARY_DIR}/w "${WORD}")
        install(FILES ${CMAKE_BINARY_DIR}/w DESTINATION .)
    """
    generated(tmp_path, manifest, {"CMakeLists.txt": project})
    skill = (tmp_path / ".agents/skills/build-a/SKILL.md").read_text()
    assert yaml.safe_load(skill.split("---")[1])["name"] == "build-a"
    assert "Stop on failure" in skill
    whole, by_hand = re.findall(r"```sh\n(.*?)```", skill, re.S)
    assert Repository(tmp_path).json(*whole.split()[1:])["status"] == "passed"
    passes("bash", "-ec", f"DRYWARP_BUILD=build DRYWARP_OUT=$PWD/out DRYWARP_JOBS=3\n{by_hand}", cwd=tmp_path)
    assert (tmp_path / "out/w").read_text() == '3 "$HOME" `x`'
    flow = (tmp_path / ".agents/skills/build-b/flow.mmd").read_text()
    assert re.search(
        r'subgraph (\w+) \["a"\]\n.*step 1: cmake.*\n  end\n  (\w+)\["step 1: make b"\]\n  \1 --> \2', flow
    )
