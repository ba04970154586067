"""`drywarp launch`. Most cases call the command in this process, since a new one costs a second."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal

from drywarp.api.specs import parse_value
from drywarp.cli.launch import command
from drywarp.results.outcome import EXIT_CODES
from tests.support.command import drywarp, drywarp_json
from tests.support.errors import refused


@pytest.fixture
def launch(library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def launch(words, block=4):
        arguments = [str(library[".hsaco"]), "--grid", "1", "--block", str(block), "--json", *words.split()]
        done = CliRunner().invoke(command, arguments, standalone_mode=False, catch_exceptions=False)
        report = json.loads(done.stdout)
        assert done.return_value == EXIT_CODES[report["status"]]
        return report

    return launch


def kinds(report):
    return [finding["kind"] for finding in report["findings"]]


SPECS = {
    "f32[2]": np.zeros(2, "f4"),
    "u8[2,3]=ones": np.ones((2, 3), "u1"),
    "i64[2x2]=range": np.array([[0, 1], [2, 3]], "i8"),
    "bf16[3]=-1.5": np.full(3, -1.5, ml_dtypes.bfloat16),
    "f16[3]=1,-inf,1e-3": np.array([1, -np.inf, 1e-3], "f2"),
    "i8[5]=random:-3:-2": np.full(5, -3, "i1"),
    "f64[0]=zeros": np.zeros(0),
    "u64=0xffffffffffffffff": np.uint64(2**64 - 1),
    "i32=-5": np.int32(-5),
    "f32=2": np.float32(2),
    "bool=true": np.True_,
    "u16=1,2": np.void(b"\1\0\2\0"),
    "010": 10,
    "2.5": 2.5,
    "null": None,
}


@pytest.mark.parametrize(("text", "expected"), SPECS.items(), ids=SPECS)
def test_a_spec_means_what_it_says(text, expected):
    value = parse_value(text, (0,))
    assert type(value) is type(expected)
    assert_array_equal(value, expected, strict=True)


@pytest.mark.parametrize("factor", ["-2.5", "-.5", "-1e3", "-inf"])
def test_a_negative_number_is_an_argument_and_no_option(launch, factor):
    assert launch(f"scale f32[4]=ones f32[4] {factor} --compare y=f32[4]={factor}")["status"] == "passed"


MISTAKES = {
    "f33[4] null 1": 'unknown type "f33"',
    "float32[4] null 1": 'did you mean "f32"',
    "null null fp32=1": 'did you mean "f32"',
    "f32[4]=randm null 1": 'cannot be filled with "randm"',
    "f32[-4] null 1": "sizes must be whole numbers",
    "f32[4]=1,2 null 1": "2 numbers for 4 items",
    "f32[99999999,99999999] null 1": "does not fit",
    "u8[4]=random:0:300 null 1": "out of bounds",
    "null null u8=256": "out of bounds",
    "null null i32=1.5": "only whole numbers",
    "null null f16=1e9": "float16 cannot hold",
    "null null f64=1": "factor of scale has 4 bytes",
    "null null one": '"one" is not a number',
    "null null": "takes 3 arguments, and got 2",
    "y=null y=null": "got y twice",
    "@y f32[4] 1": "y was given no array",
    "absent.npy null 1": "cannot read absent.npy",
    "text.npy null 1": "text.npy is not an array",
    "objects.npy null 1": "objects.npy is not an array",
    "f32[4] f32[4] 1 --save z=z.npy": 'no argument "z"',
    "f32[4] f32[4] 1 --save factor=z.npy": "factor was given no array",
    "f32[4] f32[4] 1 --compare y=f32[5]": "y has 4 items, and is compared with 5",
    "f32[4] f32[4] 1 --set counter=i64=1": "counter has 4 bytes",
}


@pytest.mark.parametrize(("words", "pattern"), MISTAKES.items(), ids=MISTAKES)
def test_a_mistake_is_named(launch, words, pattern):
    Path("text.npy").write_text("1, 2, 3")
    np.save("objects.npy", np.array([None]))
    with refused(pattern):
        launch(f"scale {words}")


@pytest.mark.parametrize("store", [np.asfortranarray, lambda values: values.astype(">f4")])
def test_a_file_is_read_in_its_logical_order_and_left_alone(launch, store):
    values = np.arange(6, dtype="f4").reshape(2, 3)
    np.save("a=b.npy", store(values))
    before = Path("a=b.npy").read_bytes()
    assert launch("scale a=b.npy @x f32=2 --save y=out/y.npy", block=5)["status"] == "passed"
    assert_array_equal(np.load("out/y.npy"), np.array([[0, 2, 4], [6, 8, 5]], "f4"), strict=True)
    assert Path("a=b.npy").read_bytes() == before


def test_random_arrays_follow_the_seed_and_differ_from_each_other(launch):
    def drawn(seed):
        launch(
            f"copy_bytes f32[9]=random f32[9]=random 0 0 --seed {seed} --save arg0=a.npy --save to=b.npy", 1
        )
        return np.load("a.npy")[1:].tolist(), np.load("b.npy")[1:].tolist()

    assert drawn(1) == drawn(1) != drawn(2)
    assert len({*drawn(1)[0], *drawn(1)[1]}) == 16


COMPARISONS = {
    "f32[4]=2,4,nan,inf": None,
    "f64[2,2]=2,4,nan,inf": None,
    "f32[4]=2,4.1,nan,inf": "y[1] is 4.0, and should be 4.1 (wrong values: 1 of 4, by up to 0.1)",
    "f32[4]=2,4.1,nan,inf --atol 0.11": None,
    "f32[4]=2,4.1,nan,inf --rtol 0.03": None,
    "f32[4]=2.1,4.1,nan,inf --rtol 0.03": "y[0] is 2.0",
    "f32[4]=2,4,0,inf --atol inf": "y[2] is nan, and should be 0.0",
    "f32[4]=inf,4,nan,-inf --rtol 1": "wrong values: 2 of 4",
}


@pytest.mark.parametrize(("expected", "message"), COMPARISONS.items(), ids=COMPARISONS)
def test_a_mismatch_fails(launch, expected, message):
    report = launch(f"scale f32[4]=1,2,nan,inf f32[4] 2.0 --compare y={expected}")
    assert kinds(report) == ["wrong-value"] * bool(message)
    assert all(message in finding["message"] for finding in report["findings"])


def test_large_integers_are_compared_to_the_last_bit(launch):
    assert kinds(launch(f"store_u64 u64[1] {2**60 + 1} --compare out=u64[1]={2**60}")) == ["wrong-value"]


@pytest.mark.parametrize("kind", ["bf16", "f8e5m2"])
def test_small_floats_survive_a_file(launch, kind):
    launch(f"copy_bytes {kind}[4]=1.5 {kind}[4] 1 1 --save from=x.npy")
    words = f"copy_bytes x.npy {kind}[4] 1 1 --compare to=x.npy --compare from={kind}=x.npy"
    assert kinds(launch(words, block=np.load("x.npy").nbytes)) == []
    assert kinds(launch(words, block=2)) == ["wrong-value"]


def test_variables_are_set_saved_and_compared(launch):
    words = "count i32[1] --set OFFSETS=i32[3]=100 --compare out=i32=141 --compare counter=i32=41"
    assert launch(f"{words} --save OFFSETS=o.npy", block=1)["status"] == "passed"
    assert np.load("o.npy").tolist() == [100] * 3


def test_an_unfinished_launch_saves_and_compares_nothing(launch):
    report = launch("for_ever u32[1] --max-instructions 999 --save out=o.npy --compare out=u32=7", block=1)
    assert (report["status"], kinds(report), list(Path().iterdir())) == ("incomplete", [], [])


def test_a_baseline_accepts_a_race_and_another_launch_does_not_drop_it(launch):
    racy, careful = (f"reverse i32[128]=range i32[128] {flag}" for flag in (0, 1))
    report = launch(f"{racy} --sarif out.sarif", block=128)
    assert (kinds(report), report["coverage"]["launches"]) == (["shared-race"], 1)
    assert json.loads(Path("out.sarif").read_text())["runs"][0]["results"][0]["ruleId"] == "shared-race"
    for words in (f"{racy} --write-baseline", f"{careful} --write-baseline", racy):
        assert launch(words, block=128)["status"] == "passed"


def test_exit_codes_tell_bad_usage_from_incomplete(library, tmp_path):
    (broken := tmp_path / "k.co").write_bytes(b"\x7fELF")
    assert drywarp_json("launch", broken, "k", "--grid", 1, "--block", 1)["status"] == "incomplete"
    done = drywarp("launch", library[".hsaco"], "nothing", "--grid", "1,0", "--block", 1)
    assert (done.returncode, "--grid" in done.stderr) == (2, True)


def test_ctrl_c_stops_a_kernel_that_never_ends(library, module):
    module["store_u64"].launch(bytearray(8), 0, grid=1, block=1)  # so that the command has nothing to compile
    words = [library[".hsaco"], "for_ever", "u32[1]", "--grid=1", "--block=1", f"--max-instructions={2**60}"]
    with subprocess.Popen(
        [sys.executable, "-m", "drywarp", "launch", *words], stderr=subprocess.PIPE
    ) as child:
        try:
            while child.poll() is None and cpu_seconds(child.pid) < 2.5:
                time.sleep(0.05)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[1].split() == [b"interrupted"]
            assert child.returncode == 130
        finally:
            child.kill()


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]) / os.sysconf("SC_CLK_TCK")
