import pytest

from drywarp.manifest.load import parse_manifest
from drywarp.system.errors import DrywarpError
from tests.support.command import drywarp_json

MANIFEST = """
plan.default-lane = "pr"
lane = { pr = {}, nightly = {} }
target.cpu.backend = "cpu"
target.old = { backend = "cpu", lanes = "nightly" }
component.lib.steps = [{ run = "true" }]
check.slow = { component = "lib", targets = "cpu", lanes = "nightly", steps = [{ run = "true" }] }
"""
CASES = {
    "plan": {"lib/cpu"},
    "check": {"lib/cpu"},
    "plan --target cpu": {"lib/cpu"},
    "plan --target old": {"lib/old"},
    "plan slow": {"check:slow/cpu"},
    "check --job lib/old": {"lib/old"},
    "plan --lane nightly": {"lib/cpu", "lib/old", "check:slow/cpu"},
}


@pytest.mark.parametrize(("command", "jobs"), CASES.items())
def test_the_default_lane_yields_to_whatever_is_named(tmp_path, command, jobs):
    (tmp_path / "drywarp.toml").write_text(MANIFEST)
    assert {job["id"] for job in drywarp_json(*command.split(), cwd=tmp_path)["jobs"]} == jobs


def test_it_must_be_a_lane(tmp_path):
    with pytest.raises(DrywarpError, match="nightyl"):
        parse_manifest(MANIFEST.replace('= "pr"', '= "nightyl"'), tmp_path)
