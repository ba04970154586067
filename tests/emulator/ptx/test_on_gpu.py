"""The same PTX on the emulator and on an NVIDIA GPU. Only the first test needs no GPU."""

import re
import shutil

import numpy as np
import pytest

import drywarp
from drywarp.emulator.ptx.alu.ops.catalogue import OPS
from tests.emulator.ptx.alu.bench import assemble, text_of
from tests.emulator.ptx.alu.trials import matrix_trials, module_text, trials
from tests.emulator.ptx.compiled import LEVELS, ptx_file
from tests.emulator.ptx.test_twins import DATA, TWINS, launch
from tests.support.gpu import Job, on_gpu
from tests.support.kernels import run
from tests.support.tools import tool

# The sanitizer sees no race in global memory, and knows no flag in shared memory. Other faults may hang a GPU.
CHECKERS = {"shared-race P2": "racecheck", "shared-race P3": "racecheck", "out-of-bounds P9": "memcheck"}
JUDGED = [
    (name, fault, CHECKERS[rule])
    for name, twins in TWINS.items()
    for number, rule in enumerate(twins.faults)
    if rule in CHECKERS and "mbarrier" not in name
    for fault in (0, number + 1)
]


@pytest.fixture(scope="module")
def architecture(tmp_path_factory):
    """A machine for CI has no GPU, so this skips there too."""
    _, found, _ = on_gpu("", [], tmp_path_factory.mktemp("gpu"))
    return min(found, 90) if found else pytest.skip("there is no NVIDIA GPU")


def benches_from_driver(some, text, folder, *wrapper):
    jobs = [Job(f"trial{n}", [trial.bench().rows.tobytes()]) for n, trial in enumerate(some)]
    done, _, arrays = on_gpu(text, jobs, folder, *wrapper)
    assert done.returncode == 0, done.stdout + done.stderr
    return [trial.bench(*rows) for trial, rows in zip(some, arrays, strict=True)]


def twin_job(name, fault):
    text = ptx_file("twins", LEVELS[0]).read_text()
    (kernel,) = re.findall(rf"\.entry (_Z{len(name)}{name}ILi{fault}E\w+)", text)
    return text, [
        Job(kernel, [DATA.tobytes(), bytes(4 * 64), bytes(4 * 65)], TWINS[name].grid, TWINS[name].block)
    ]


def test_the_trials_run_through_the_stand_in_driver(tmp_path):
    """So the tests below are sound but for the hardware. It also takes each opcode through the parser."""
    some = [*list(trials(stride=1000))[::2], *trials(["mov", "lop3"], 4), *matrix_trials()[:1]]
    (tmp_path / "trials.ptx").write_text(text := module_text(some, 90))
    run(tool("ptxas"), "-arch=sm_90", "-O0", "trials.ptx", cwd=tmp_path)
    wrapper = (tool("drywarp"), "run", "--arch", "sm_90", "--")
    for trial, actual in zip(some, benches_from_driver(some, text, tmp_path, *wrapper), strict=True):
        expected = trial.bench()
        expected.frame.carry = 0
        expected.run(trial.instruction)
        assert trial.results(actual) == trial.results(expected), text_of(trial.instruction)
        assert trial.agrees(actual, expected)
        actual.rows[0] = ~actual.rows[0]  # the first result
        assert not trial.agrees(actual, expected), text_of(trial.instruction)
    _, _, ((_, out, _),) = on_gpu(*twin_job("reversal", 0), tmp_path, *wrapper)
    assert out == TWINS["reversal"].values.tobytes()


@pytest.mark.parametrize("opcode", [*OPS, "mma"])
def test_an_instruction_gives_the_values_of_the_gpu(architecture, opcode, tmp_path):
    every = matrix_trials() if opcode == "mma" else list(trials([opcode]))
    refused = "".join(assemble([trial.instruction for trial in every], tmp_path, architecture))
    some = [trial for trial in every if text_of(trial.instruction) not in refused]
    assert some or architecture < 90
    (path := tmp_path / "trials.ptx").write_text(module_text(some, architecture))
    wrong, module = [], drywarp.load(path) if some else None
    for number, real in enumerate(benches_from_driver(some, path.read_text(), tmp_path)):
        emulated = some[number].bench()
        assert not module[f"trial{number}"].launch(emulated.rows, grid=1, block=32).findings
        wrong += [] if some[number].agrees(real, emulated) else [text_of(some[number].instruction)]
    assert wrong == []


@pytest.mark.parametrize("name", TWINS)
def test_a_clean_twin_gives_the_values_of_the_gpu(architecture, name, tmp_path):
    if architecture < 80:
        pytest.skip("the twins need sm_80")
    done, _, arrays = on_gpu(*twin_job(name, 0), tmp_path)
    assert done.returncode == 0, done.stderr
    _, emulated = launch(LEVELS[0], name, 0)
    assert np.frombuffer(arrays[0][1], np.int32)[: len(emulated)].tolist() == emulated.tolist()


@pytest.mark.parametrize(("name", "fault", "checker"), sorted(set(JUDGED)))
def test_a_twin_gets_the_verdict_of_compute_sanitizer(architecture, name, fault, checker, tmp_path):
    if architecture < 80 or not shutil.which("compute-sanitizer"):
        pytest.skip("this needs sm_80 and compute-sanitizer")
    done, _, _ = on_gpu(*twin_job(name, fault), tmp_path, "compute-sanitizer", "--tool", checker)
    (count,) = re.findall(r"(?:RACECHECK|ERROR) SUMMARY: (\d+)", done.stdout)
    try:
        report, _ = launch(LEVELS[0], name, fault)
    except drywarp.Incomplete as error:
        report = error.report
    assert bool(report.findings) == (count != "0"), f"{report}\n{done.stdout}"
