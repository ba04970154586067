"""Files, names and variables."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import drywarp
from tests.support import programs
from tests.support.errors import refused
from tests.support.kernels import build, call, kernel, run


def result(kernel, *arguments, **options):
    out = np.zeros(1, "i4")
    report = kernel.launch(out, *arguments, grid=1, block=1, **options)
    assert not report.findings, str(report)
    return out[0]


def stores(value, name="k"):
    body = (
        f"s_load_dwordx2 s[2:3], s[0:1], 0 | v_mov_b32 v1, {value} | s_waitcnt lgkmcnt(0)"
        " | global_store_dword v0, v1, s[2:3]"
    )
    return kernel(name, body, directives=".amdhsa_user_sgpr_kernarg_segment_ptr 1")


NAMES = {
    "_Z5plainPi": 6,
    "plain": 6,
    "plain(int *)": 6,
    "mark": 5,
    "blas::mark": 5,
    "fill<int,3>": 3,
    "blas::fill<int, 4>": 4,
    "void blas::fill<int, 4>(int*)": 4,
    "overloaded(unsigned int*)": 8,
}


@pytest.mark.parametrize(("name", "value"), NAMES.items())
def test_a_kernel_answers_to_any_name_that_is_its_alone(module, name, value):
    assert result(module[name]) == value


BAD_NAMES = {
    "scael": 'no kernel "scael"; did you mean "scale"',
    "fill": r'2 kernels called "fill"; say which: .*fill<int, 3>.*fill<int, 4>',
    "fill<int, 5>": 'did you mean "blas::fill<int, ',
    "overloaded": r"overloaded\(int\*\)",
    "depth": 'no kernel "depth"',
    "": "choose from",
}


@pytest.mark.parametrize(("name", "pattern"), BAD_NAMES.items())
def test_a_name_that_fits_no_one_kernel_gets_a_hint(module, name, pattern):
    with refused(pattern):
        module[name]


def test_values_of_the_wrong_type_are_refused(module, library):
    assert 0 not in module
    with refused("has no kernel 0"):
        module[0]
    with refused("None"):
        drywarp.load(None)
    with refused("942"):
        drywarp.load(library[".hsaco"], arch=942)
    with refused("shared is array"):
        module["nothing"].launch(grid=1, block=1, shared=np.array([1, 2]))


def test_a_module_is_a_mapping(module):
    assert "scale" in module
    assert "scael" not in module
    assert "_Z5plainPi" in list(module)
    assert [each[:3] for each in module["scale"].parameters] == [("x", 0, 8), ("y", 8, 8), ("factor", 16, 4)]


@pytest.mark.parametrize("suffix", [".s", ".o", ".hsaco"])
def test_variables_start_as_declared_and_last_between_launches(library, suffix):
    module = drywarp.load(library[suffix])
    assert [result(module["count"]) for _ in range(2)] == [41 + 3, 42 + 3 + 1]
    assert module.variable("counter", "i4").tolist() == [42]
    assert module.variable("zeroed", "i4").tolist() == [0, 0, 0, 2]

    other = np.array([100], "i4")
    module.variable("OFFSETS", "i4")[2] = 1000
    module.variable("cursor", "u8")[0] = module.pointer(other)
    assert result(module["count"]) == 101 + 1000 + 2
    assert other[0] == 101
    assert result(drywarp.load(library[suffix])["count"]) == 44


def test_a_variable_as_an_argument_is_the_variable_itself(module):
    assert module.pointer(module.variable("counter")) == module.variable("cursor", "u8")[0]
    with refused('no variable "cuonter"; did you mean "counter"'):
        module.variable("cuonter")
    with refused("OFFSETS has 12 bytes"):
        module.variable("OFFSETS", "f8")


def test_a_finding_names_the_variable(module):
    assert "zeroed[8]" in str(module["race_on_global"].launch(grid=2, block=1))
    report = module["overwrite_constant"].launch(grid=1, block=1)
    assert report.status == "failed"
    assert "OFFSETS[4]" in str(report)
    assert module.variable("OFFSETS", "i4").tolist() == [1, 2, 3]


def test_recursion_past_the_stack_is_out_of_bounds(module):
    assert result(module["descend"], 40) == 40
    report = module["descend"].launch(np.zeros(1, "i4"), 40, grid=1, block=1, stack=1024)
    assert {finding.kind for finding in report.findings} == {"out-of-bounds"}
    assert result(module["descend"], 200, stack=65536) == 200


def test_what_could_not_be_checked_raises(module):
    with pytest.raises(drywarp.Incomplete, match="does not offer: malloc"):
        result(module["allocate"])
    with pytest.raises(drywarp.Incomplete, match="10,000") as caught:
        result(module["for_ever"], max_instructions=10_000)
    assert pickle.loads(pickle.dumps(caught.value)).report.status == "incomplete"
    assert result(module["plain"]) == 6


def test_an_undefined_symbol_is_incomplete(tmp_path):
    source = kernel("k", call("__ocml_sin_f32"))
    linked = build(tmp_path / "k.hsaco", source.replace("rel32", "gotpcrel32"))
    (direct := tmp_path / "direct.s").write_text(source)
    for path in (linked, linked.with_suffix(".o"), direct):
        with pytest.raises(drywarp.Incomplete, match="uses __ocml_sin_f32, which it does not define"):
            drywarp.load(path, "gfx942")["k"].launch(grid=1, block=1)


def test_a_library_serves_each_of_its_architectures(tmp_path):
    sources = [programs.source(tmp_path, name, ".hip") for name in ("first", "second")]
    archs = ("gfx942:xnack+", "gfx942:xnack-", "gfx950", "gfx90a")
    path = programs.hip(tmp_path / "libk.so", "-shared", *sources, archs=archs)
    for arch, name in (("gfx942", "first"), ("gfx950", "second")):
        values = np.arange(64, dtype="f4")
        assert drywarp.load(path, arch=arch)[name].launch(values, grid=1, block=64).status == "passed"
        assert values.tolist() == list(range(63, -1, -1))
    with pytest.raises(drywarp.Incomplete, match="this code is for gfx90a"):
        drywarp.load(path, arch="gfx90a")["first"].launch(values, grid=1, block=64)
    with refused("has code for gfx90a, gfx942, gfx950"):
        drywarp.load(path)
    with refused("no code for gfx1100; it has gfx90a, gfx942:xnack"):
        drywarp.load(path, arch="gfx1100")


def test_generic_code_runs_as_the_architecture_that_is_named(tmp_path):
    path = build(tmp_path / "k.hsaco", stores(3), "gfx9-4-generic")
    assert result(drywarp.load(path, "gfx950")["k"]) == 3
    with refused("name the architecture"):
        drywarp.load(path)


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_assembly_may_end_its_lines_in_any_way(tmp_path, end):
    (path := tmp_path / "k.s").write_bytes(stores(3).replace("\n", f" ; a comment{end}").encode())
    assert result(drywarp.load(path, "gfx942")["k"]) == 3


def test_kernels_of_one_name_must_be_told_apart_unless_they_are_the_same(tmp_path):
    for name, value in (("a", 1), ("b", 2)):
        (tmp_path / f"{name}.s").write_text(stores(value) + stores(9, "same"))
    module = drywarp.load(tmp_path, "gfx942")
    assert [result(module[name]) for name in ("k#1", "k#2", "same")] == [1, 2, 9]
    with refused(r'2 kernels called "k"; say which: "k#1" in \S+a.s, "k#2" in \S+b.s'):
        module["k"]


def test_ptx_with_32_bit_addresses_is_incomplete(tmp_path):
    (path := tmp_path / "k.ptx").write_text(".version 8.0\n.target sm_90\n.visible .entry k() { ret; }\n")
    with pytest.raises(drywarp.Incomplete, match="address_size 64"):
        drywarp.load(path)["k"].launch(grid=1, block=1)


def test_a_damaged_file_is_incomplete_and_a_missing_one_an_error(tmp_path, library):
    (path := tmp_path / "k.hsaco").write_bytes(library[".hsaco"].read_bytes()[:3000])
    with pytest.raises(drywarp.Incomplete, match="truncated"):
        drywarp.load(path)
    with refused("does not exist"):
        drywarp.load(tmp_path / "absent.co")


def test_threads_can_share_a_module(module):
    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(lambda _: result(module["count"]), range(40)))
    assert sorted(values) == list(range(44, 44 + 80, 2))


@pytest.mark.parametrize("code", ["import drywarp", "import drywarp.api.plugin", "import drywarp.cli.launch"])
def test_nothing_heavy_is_imported_before_it_is_needed(code):
    modules = run(sys.executable, "-c", f"{code}; import sys; print(*sys.modules)").split()
    assert "drywarp" in modules
    assert not {"numpy", "numba", "llvmlite", "triton"} & set(modules)
