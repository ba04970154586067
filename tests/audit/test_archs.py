import pytest

from drywarp.audit.run import audit
from drywarp.audit.wanted import Wanted
from drywarp.system.errors import DrywarpError
from drywarp.toolchain.archs import parse_arch
from tests.support.kernels import build, kernel, run
from tests.support.programs import hip, nvcc, source
from tests.support.tools import PIP_CUDA


def found(paths, *archs):
    findings = audit(paths, Wanted(archs=archs)).outcome.findings
    return sorted((finding.kind, finding.arch) for finding in findings if finding.kind.endswith("arch"))


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archs")
    return hip(folder / "lib.so", "-shared", source(folder, "one", ".hip"), archs=("gfx803", "gfx942:xnack+"))


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ((), []),
        (("gfx803", "GFX942"), []),
        (("gfx803", "gfx942:xnack+:sramecc-"), []),
        (("gfx942",), [("wrong-arch", "gfx803")]),
        (("gfx803", "gfx942", "gfx950"), [("missing-arch", "gfx950")]),
        (("gfx803", "gfx942:xnack-"), [("missing-arch", "gfx942"), ("wrong-arch", "gfx942")]),
    ],
)
def test_a_library_holds_what_was_asked_and_no_more(asked, expected, library):
    assert found([library], *asked) == expected


def test_one_source_file_built_for_too_few(tmp_path):
    one = hip(tmp_path / "one.o", "-c", source(tmp_path, "one", ".hip"), archs=("gfx942", "gfx950"))
    two = hip(tmp_path / "two.o", "-c", source(tmp_path, "two", ".hip"))
    run("c++", "-shared", one, two, "-o", tmp_path / "lib.so")
    (finding,) = audit([tmp_path / "lib.so"], Wanted(archs=["gfx942", "gfx950"])).outcome.findings
    assert (finding.kind, finding.arch, finding.kernel) == ("missing-arch", "gfx950", "_Z3twoPf")


def test_static_kernels_of_one_name_are_counted(tmp_path):
    objects = []
    for name, archs in {"a": ("gfx942", "gfx950"), "b": ("gfx942",)}.items():
        path = tmp_path / f"{name}.hip"
        path.write_text(f"static __global__ void k() {{}} void {name}() {{ k<<<1, 1>>>(); }}")
        objects.append(hip(path.with_suffix(".o"), "-c", path, archs=archs))
    run("c++", "-shared", *objects, "-o", tmp_path / "lib.so")
    assert found([tmp_path / "lib.so"], "gfx942", "gfx950") == [("missing-arch", "gfx950")]


def test_code_objects_share_the_job(tmp_path):
    paths = [build(tmp_path / f"{arch}.co", kernel("k", ""), arch) for arch in ("gfx942", "gfx950")]
    assert found(paths, "gfx942", "gfx950") == []
    assert found(paths, "gfx942", "gfx950", "gfx90a") == [("missing-arch", "gfx90a")]


def test_generic_code_serves_its_members(tmp_path):
    path = build(tmp_path / "k.co", kernel("k", ""), "gfx9-4-generic", "-mcode-object-version=6")
    assert found([path], "gfx942") == []
    assert found([path], "gfx90a") == [("missing-arch", "gfx90a"), ("wrong-arch", "gfx9-4-generic")]


def test_the_empty_cubin_of_nvccs_link_is_no_stray(tmp_path):
    built = nvcc(tmp_path / "one.o", "-c", "-arch=sm_90a", "-Xcompiler=-fPIC", source(tmp_path, "one", ".cu"))
    library = nvcc(tmp_path / "lib.so", "-shared", built, f"-L{PIP_CUDA / 'lib'}")
    assert found([library], "90a") == []
    assert found([library], "sm_80") == [
        ("missing-arch", "sm_80"),
        ("wrong-arch", "sm_90"),
        ("wrong-arch", "sm_90a"),
    ]


def test_code_that_is_not_linked_is_incomplete(tmp_path):
    unlinked = hip(tmp_path / "rdc.o", "-c", "-fgpu-rdc", source(tmp_path, "one", ".hip"))
    assert audit([unlinked], Wanted(archs=["gfx942"])).outcome.status == "incomplete"
    assert found([unlinked], "gfx950") == [("missing-arch", "gfx950"), ("wrong-arch", "gfx942")]


@pytest.mark.parametrize("spelling", ["sm_90", "SM90", "90", "9.0", "compute_90", "90-real", " 9.0+PTX"])
def test_spellings(spelling):
    assert parse_arch(spelling).name == "sm_90"


def test_a_slip_gets_a_hint():
    with pytest.raises(DrywarpError) as raised:
        parse_arch("gxf942")
    assert raised.value.hint == 'did you mean "gfx942"?'
