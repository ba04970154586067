"""Programs that use the runtimes as ordinary ones do, and check their own results."""

import json
import shutil
from pathlib import Path

import pytest

from drywarp.emulator.devices import DEVICES
from drywarp.runtime import library
from drywarp.runtime.calls.dispatch import HANDLERS
from drywarp.runtime.native.find import stand_ins
from drywarp.toolchain.archs import EMULATED_DEVICES
from tests.support.gpu_programs import (
    PTX_90,
    SOURCES,
    Run,
    hip_7_command,
    hip_command,
)
from tests.support.kernels import run
from tests.support.tools import PIP_CUDA, lacking, tool

CASES = "properties launches host_memory pitched large symbols events occupancy errors threads forks reset"
AMD = "AMD Instinct MI300X|9.4|64|304|65536|gfx942:sramecc+:xnack-"


def program_for(programs, api):
    if api == "hip 7":
        return programs.build("calls-hip7", hip_7_command(), "calls.cu")
    return programs.of("calls", api)


@pytest.mark.parametrize(
    ("api", "lines"),
    [
        ("hip", [f"{AMD}|5", "hipErrorInvalidValue"]),
        ("hip 7", [f"{AMD}|7", "invalid argument"]),
        ("cuda", ["NVIDIA H100|9.0|32|132|49152||13", "invalid argument"]),
    ],
)
def test_ordinary_calls(programs, api, lines):
    report = Run("sh", "-ec", f'for each in {CASES}; do "$0" $each; done', program_for(programs, api))
    report.assert_clean()
    assert report.output.splitlines() == lines
    assert (report["coverage"]["kernels"], report["coverage"]["launches"]) == (7, 136)


def test_one_configuration_for_two_kernels(programs):
    Run(programs.of("calls", "cuda"), "configured").assert_clean()


def test_a_grid_synchronises_only_in_a_cooperative_launch(programs):
    Run(programs.of("cooperative", "cuda"), "on_two_streams").assert_clean()
    assert Run(programs.of("cooperative", "cuda"), "ordinary").kinds == ["trap"]


def test_the_device_is_the_one_asked_for_or_else_one_that_has_code(programs):
    newer = programs.build("small-gfx950", hip_command("gfx950", "gfx90a"), "small.cu", "-lamdhip64")
    assert Run(newer)["coverage"]["runs"][0]["arch"] == "gfx950"
    refused = Run(newer, options=["--arch", "gfx942"])
    assert refused.status == "incomplete"
    assert "code for gfx90a, gfx950, and the device is gfx942" in refused.unchecked
    older = Run(programs.of("calls", "cuda"), "properties", options=["--arch", "sm_86"])
    assert older.output == "NVIDIA A10|8.6|32|72|49152||13\n"
    other = Run(programs.of("calls", "cuda"), "launches", options=["--arch", "gfx942"])
    assert (other.status, "asks for a GPU from NVIDIA" in other.unchecked) == ("incomplete", True)
    assert Run("true", options=["--arch", "gfx90a"]).status == "error"


def test_hip_modules_are_probed_and_launched_as_kernel_libraries_do(programs, tmp_path):
    for arch, name in (("gfx942", "right.co"), ("gfx950", "wrong.co")):
        device = ["--cuda-device-only", "--no-gpu-bundle-output", "-fno-offload-uniform-block"]
        shutil.copy(
            programs.build(f"module-{name}", hip_command(arch), *device, "module.cu"), tmp_path / name
        )
    bundle = programs.build(
        "module.hipfb", hip_command(), "--cuda-device-only", "--offload-compress", "module.cu"
    )
    (tmp_path / "broken.co").write_bytes((tmp_path / "right.co").read_bytes()[:600])
    host = [tool("g++"), "-D__HIP_PLATFORM_AMD__", "-w"]
    report = Run(programs.build("hip-modules", host, "hip_modules.cpp", "-lamdhip64"), bundle, cwd=tmp_path)
    report.assert_clean()
    assert {runs["artifact"]: runs["launches"] for runs in report["coverage"]["runs"]}["right.co"] == 2


def test_the_driver_and_the_runtime_share_a_device(programs):
    ptx = programs.build("module.ptx", [tool("nvcc"), "-arch=sm_80", "-ptx"], "module.cu")
    fatbin = programs.build("module.fatbin", [tool("nvcc"), "-arch=sm_80", "-fatbin"], "module.cu")
    host = [tool("g++"), "-w", f"-I{PIP_CUDA}/include", f"-L{stand_ins()}"]
    program = programs.build(
        "cuda-modules", host, "cuda_modules.cpp", "-l:libcuda.so.1", "-l:libcudart.so.13"
    )
    report = Run(program, ptx, fatbin)
    report.assert_clean()
    assert (report.output, report["coverage"]["launches"]) == ("NVIDIA A100 8.0 108 166912\n", 3)


def test_separately_compiled_units_print_and_assert_with_a_stream_for_each_thread(programs):
    flags = ("-arch=sm_80", "-rdc=true", "--default-stream", "per-thread")
    program = programs.build("linked", programs.cuda_command(*flags), "linked.cu", "linked_part.cu")
    clean = Run(program, "prints")
    clean.assert_clean()
    assert clean.output == "before\nthread 0 has 40\nthread 1 has 41\nafter\n"
    failed = Run(program, "two_threads", "asserts")
    assert (sorted(failed.kinds), failed["program_exit"]) == (["global-race", "trap"], 0), failed.output


@pytest.mark.parametrize(
    ("name", "flags", "advice"),
    [
        ("static", PTX_90, "relink it with `-cudart shared`"),
        ("cubin", ("-gencode", "arch=compute_90,code=sm_90"), "-gencode arch=compute_90,code=compute_90"),
    ],
)
def test_a_binary_that_cannot_run_says_how_to_build_one(programs, name, flags, advice):
    command = (
        [tool("nvcc"), *flags, f"-L{PIP_CUDA}/lib"] if name == "static" else programs.cuda_command(*flags)
    )
    program = programs.build(name, command, "small.cu")
    for words in ([program], ["sh", "-c", '"$0" || true', program]):
        report = Run(*words)
        assert (report.status, advice in report.unchecked) == ("incomplete", True), report


@pytest.mark.parametrize("api", ["hip", "cuda"])
def test_googletest_under_ctest(programs, api, tmp_path):
    if not Path("/usr/include/gtest/gtest.h").exists():
        lacking("libgtest-dev")
    command = programs.cuda_command() if api == "cuda" else hip_command()
    runtime = ["-lamdhip64"] * (api == "hip")
    host = programs.build("suite.o", [tool("g++"), "-c"], "suite.cpp")
    suite = programs.build(
        f"suite-{api}", command, "suite.cu", "-Xlinker", host, "-lgtest", "-lgtest_main", *runtime
    )
    names = ("Fill.Counts", "Fill.Doubles", "FillDeathTest.DeviceMemoryIsNotTheHosts", "Racy.StillPasses")
    tests = (f'add_test({name} "{suite}" --gtest_filter={name})\n' for name in names)
    (tmp_path / "CTestTestfile.cmake").write_text("".join(tests))
    clean = Run(tool("ctest"), "--parallel", 2, "-R", "Fill", cwd=tmp_path)
    clean.assert_clean()
    assert ("0 tests failed out of 3" in clean.output, clean["coverage"]["launches"]) == (True, 4)
    racy = Run(tool("ctest"), "-R", "Racy", cwd=tmp_path)
    assert (racy.status, racy.kinds, racy["program_exit"]) == ("failed", ["global-race"], 0)


def test_a_library_that_comes_and_goes_and_a_runtime_that_is_opened_by_its_path(programs):
    plugin = programs.build("libplugin.so", hip_command(), "-shared", "-fPIC", "small.cu", "-lamdhip64")
    report = Run(programs.build("opener", [tool("gcc")], "opener.c"), plugin)
    report.assert_clean()
    assert [(runs["artifact"], runs["launches"]) for runs in report["coverage"]["runs"]] == [(str(plugin), 3)]


def test_every_symbol_of_the_real_libraries_is_there():
    def functions(path):
        rows = (line.split() for line in run("nm", "-D", "--defined-only", path).splitlines())
        names = (name.partition("@")[0] for _, kind, name in rows if kind == "T")
        return {name for name in names if "hip" in name or "cuda" in name}

    hip_command()
    for real in (Path("/usr/lib/x86_64-linux-gnu/libamdhip64.so.5"), PIP_CUDA / "lib/libcudart.so.13"):
        assert 400 < len(functions(real)) == len(functions(real) & functions(stand_ins() / real.name))


def test_every_call_that_is_served_is_one_that_exists():
    surveys = Path(library.__file__).with_name("abi").glob("*.json")
    symbols = {name for survey in surveys for name in json.loads(survey.read_text())["symbols"]}
    assert HANDLERS.keys() - {name.removesuffix("_v2") for name in symbols} - symbols == set()


def test_devices_have_their_published_limits():
    assert sorted(DEVICES) == sorted(EMULATED_DEVICES)
    # From AMD's white papers, and "Compute Capabilities" in the CUDA programming guide.
    assert {name: (each.most_shared >> 10, each.unit_threads) for name, each in DEVICES.items()} == {
        "gfx942": (64, 2048), "gfx950": (160, 2048), "sm_75": (64, 1024), "sm_80": (163, 2048),
        "sm_86": (99, 1536), "sm_87": (163, 1536), "sm_89": (99, 1536), "sm_90": (227, 2048),
    }  # fmt: skip


def test_occupancy_agrees_with_nvidias_calculator(programs):
    host = [tool("g++"), f"-I{PIP_CUDA}/include"]
    calculator = programs.build("occupancy", host, SOURCES / "occupancy.cpp")
    for device in (each for each in DEVICES.values() if not each.is_amd):
        figures = (*device.version, device.unit_threads, device.unit_shared, device.reserved_shared)
        rows = [tuple(map(int, line.split())) for line in run(calculator, *figures).splitlines()]
        assert len(rows) > 100
        assert [(*row[:3], device.resident_blocks(*row[:3])) for row in rows] == rows, device.name
