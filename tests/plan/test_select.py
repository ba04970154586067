from pathlib import Path

import pytest

from drywarp.manifest.load import parse_manifest
from drywarp.manifest.records import Backend
from drywarp.plan.select import Request, make_plan
from drywarp.plan.situation import events_of
from drywarp.system.errors import DrywarpError

CASES = Path(__file__).parents[1] / "cases"
ROCM = (CASES / "plan" / "drywarp.toml").read_text()
TWO_TARGETS = 'target.cpu.backend = "cpu"\ntarget.gpu = { backend = "hip", arch = "gfx942" }\n'


def plan(text, **request):
    return make_plan(parse_manifest(text, Path()), Request(**request))


def ids(text, **request):
    return {job.id for job in plan(text, **request).jobs}


@pytest.mark.parametrize("path", sorted(CASES.glob("manifests/*.toml")), ids=lambda path: path.stem)
def test_real_projects_plan_with_needs_first(path):
    made = plan(path.read_text())
    order = list(made.needs)
    assert {unit for job in made.jobs for unit in job.units} <= set(order)
    assert all(order.index(need) < order.index(unit) for unit in order for need in made.needs[unit])
    assert all(job.reason for job in made.jobs)


def test_rows_share_a_job_and_absorb_only_when_both_are_selected():
    jobs = {job.id: job for job in plan(ROCM, targets=("gfx950",)).jobs}
    assert {"miopen", "hipblas", "hiprand"} <= set(jobs["miopen/gfx950"].components)
    assert jobs["fft/gfx950"].components == ("rocfft", "hipfft")
    assert not any("hipsparselt" in job.components for job in jobs.values())
    assert ids(ROCM, names=("hipblas",), targets=("gfx950",)) == {"blas/gfx950"}


def test_a_prerequisite_is_built_but_wakes_no_check():
    made = plan(ROCM, names=("hipblasltprovider",), targets=("gfx942",))
    assert [(job.components, job.checks) for job in made.jobs] == [(("hipblasltprovider",), ())]
    assert {"hipblaslt", "hipdnn", "origami"} <= {unit.name for unit in made.needs}
    skipped = {skip.name: skip.reason for skip in made.skipped}
    assert "hipblaslt" not in skipped
    assert "hipblaslt is not selected" in skipped["hipblaslt-races"]


def test_lanes_narrow_targets_profiles_and_checks():
    quda, rocm = ((CASES / f"manifests/{name}.toml").read_text() for name in ("quda", "rocm-libraries"))
    assert ids(quda, lane="pr") == {"quda/rocm/devel", "quda/cuda/devel"}
    assert len(ids(quda, lane="nightly")) == 4
    assert ids(rocm, lane="nightly") == {"blas/gfx942", "blas/gfx950", "blas/gfx1151"}
    assert ids(rocm, lane="pr") == {"blas/gfx942", "blas/gfx950", "check:races/gfx942", "check:races/gfx950"}


def test_a_check_shares_the_build_s_job_or_has_no_target():
    jobs = plan((CASES / "manifests/kernel-lab.toml").read_text()).jobs
    assert [(job.target, job.components, job.checks) for job in jobs] == [
        ("sm80", ("lab",), ("tests",)),
        (None, (), ("format",)),
    ]


def test_a_profile_can_skip_a_target_and_needs_follow_the_profile():
    made = plan(f"""{TWO_TARGETS}
        profile.single.skip-targets = "gpu"
        profile.double = {{}}
        component.core.profiles = ["double", "single"]
        component.app = {{ profiles = "single", needs = "core" }}
    """)
    assert {job.id for job in made.jobs} == {
        "core/cpu/double",
        "core/cpu/single",
        "core/gpu/double",
        "app/cpu/single",
    }
    assert [list(map(str, needs)) for needs in made.needs.values() if needs] == [["core on cpu (single)"]]
    assert "core on gpu (single)" in {skip.name for skip in made.skipped}


def test_a_need_of_another_target_serves_only_as_a_host_tool():
    text = TWO_TARGETS + 'component.tool.targets = "%s"\ncomponent.lib.needs = "tool"'
    assert ids(text % "cpu") == {"tool/cpu", "lib/cpu", "lib/gpu"}
    assert [(skip.name, skip.reason) for skip in plan(text % "gpu").skipped] == [
        ("lib on cpu", "it needs tool, which is not built for cpu")
    ]


def test_a_check_for_gpu_runners_waits_for_a_gpu_or_its_name():
    text = TWO_TARGETS + 'component.a.targets = "gpu"\ncheck.real = { component = "a", runner = "mi300" }'
    assert "not run" in plan(text).skipped[0].reason
    assert "check:real/gpu" in ids(text, gpus=frozenset({Backend.HIP}))
    assert ids(text, jobs=("check:real/gpu",)) == ids(text, names=("real",)) == {"check:real/gpu"}


def test_a_cycle_through_a_superbuild_is_spelt_out():
    with pytest.raises(
        DrywarpError, match=r"row r on cpu -> b on cpu -> a on cpu|b on cpu -> a on cpu -> row r"
    ):
        plan("""
            target.cpu.backend = "cpu"
            row.r.steps = { run = "true" }
            component.a.row = "r"
            component.b.needs = "a"
            component.c = { row = "r", needs = "b" }
        """)


@pytest.mark.parametrize(
    ("asked", "meant"),
    [
        ({"names": ("rocbals",)}, "rocblas"),
        ({"targets": ("gfx9422",)}, "gfx942"),
        ({"lane": "nighty"}, "nightly"),
        ({"jobs": ("fft-gfx942",)}, "fft/gfx942"),
    ],
)
def test_an_unknown_name_gets_the_nearest(asked, meant):
    with pytest.raises(DrywarpError) as raised:
        plan(ROCM, **asked)
    assert raised.value.hint == f'did you mean "{meant}"?'


def test_an_event_in_capitals_is_the_same_event():
    lanes = "[lane.pr]\nevents = 'pull_request'\n[lane.queue]\nevents = 'MERGE_GROUP'"
    manifest = parse_manifest(lanes, Path())
    assert [events_of(manifest, lane) for lane in manifest.lanes.values()] == [
        ["pull_request"],
        ["merge_group"],
    ]
