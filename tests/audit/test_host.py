"""Libraries and symbols. The real loader is the oracle for what resolves."""

import os
import subprocess
import zipfile

import pytest

from drywarp.audit.run import audit
from drywarp.audit.wanted import Wanted
from tests.support.kernels import run

RPATH, RUNPATH = (
    "-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib",
    "-Wl,--enable-new-dtags,-rpath,$ORIGIN/../lib",
)


def link(output, code, *flags):
    output.parent.mkdir(parents=True, exist_ok=True)
    run("c++", "-xc++", "-", "-fPIC", *flags, "-o", output, input=code)
    return output


def program(folder, *flags):
    """It needs libnear.so, which needs libfar.so. Running it leaves a file behind."""
    lib = folder / "lib"
    link(lib / "libfar.so", "int far() { return 0; }", "-shared")
    link(lib / "libnear.so", "int far(); int near() { return far(); }", "-shared", f"-L{lib}", "-lfar")
    code = f'#include <cstdio>\nint near(); int main() {{ fopen("{folder}/ran", "w"); return near(); }}'
    return link(folder / "bin/app", code, f"-L{lib}", "-lnear", f"-Wl,-rpath-link,{lib}", *flags)


def findings(path, **wanted):
    return audit([path], Wanted(need_kernels=False, **wanted)).outcome.findings


@pytest.mark.parametrize(
    ("flags", "on_library_path", "missing"),
    [((), False, "libnear.so"), ((), True, None), ((RPATH,), False, None), ((RUNPATH,), False, "libfar.so")],
)
def test_what_resolves_is_what_the_loader_finds(flags, on_library_path, missing, tmp_path):
    app = program(tmp_path, *flags)
    folders = [tmp_path / "lib"] if on_library_path else []
    found = findings(app, library_paths=folders)
    assert not (tmp_path / "ran").exists()
    assert [finding.message.split()[0] for finding in found] == ([missing] if missing else [])
    assert all(f"it is in {tmp_path / 'lib'}:" in finding.fix for finding in found)

    env = {**os.environ, "LD_LIBRARY_PATH": ":".join(map(str, folders))}
    started = subprocess.run([app], env=env, capture_output=True, text=True, check=False)
    assert f"{missing}: cannot open" in started.stderr if missing else started.returncode == 0


@pytest.mark.parametrize("runpath", ["$ORIGIN/../lib", "${ORIGIN}/../$LIB"])
def test_a_librarys_origin_is_where_it_is_found(runpath, tmp_path):
    far = link(tmp_path / "lib/libfar.so", "int far() { return 0; }", "-shared")
    flags = ("-shared", f"-L{far.parent}", "-lfar", f"-Wl,-rpath,{runpath}")
    near = link(tmp_path / "real/libnear.so", "int far(); int near() { return far(); }", *flags)
    (elsewhere := tmp_path / "a/b/libnear.so").parent.mkdir(parents=True)
    elsewhere.symlink_to(near)
    assert [len(findings(path)) for path in (near, elsewhere)] == [0, 1]


def test_the_toolchains_folder_is_named(tmp_path, monkeypatch):
    home = link(tmp_path / "rocm/llvm/lib/libomp-test.so", "int omp() { return 0; }", "-shared").parent
    library = link(
        tmp_path / "out/libk.so", "int omp(); int k() { return omp(); }", "-shared", f"-L{home}", "-lomp-test"
    )
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "rocm"))
    (finding,) = findings(library)
    assert (finding.kind, finding.severity) == ("missing-library", "error")
    assert f"it is in {home}:" in finding.fix


def test_the_drivers_library_is_only_a_note(tmp_path):
    driver = link(
        tmp_path / "stub/libnvidia-test.so",
        "int d() { return 0; }",
        "-shared",
        "-Wl,-soname,libnvidia-test.so.1",
    )
    library = link(tmp_path / "libk.so", "int d(); int k() { return d(); }", "-shared", "-xnone", driver)
    assert [finding.severity for finding in findings(library)] == ["note"]


@pytest.mark.parametrize(("flags", "fixes"), [((RUNPATH,), []), ((), ["add $ORIGIN/../lib to the RUNPATH"])])
def test_origin_works_inside_a_wheel(flags, fixes, tmp_path):
    far = link(tmp_path / "libfar.so", "int far() { return 0; }", "-shared")
    near = link(
        tmp_path / "near.so",
        "int far(); int near() { return far(); }",
        "-shared",
        f"-L{tmp_path}",
        "-lfar",
        *flags,
    )
    with zipfile.ZipFile(tmp_path / "p.whl", "w") as wheel:
        wheel.write(far, "p-1.0.data/platlib/p/lib/libfar.so")
        wheel.write(near, "p/native/near.so")
    assert [finding.fix.partition(": ")[2] for finding in findings(tmp_path / "p.whl")] == fixes


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    code = """#include <cmath>
    namespace blas { template <class T> T scale(T x) { return sin(x); } template double scale(double); }
    static int hidden() { return 1; }
    int elsewhere();
    extern "C" int entry() { return hidden() + elsewhere(); }"""
    return link(tmp_path_factory.mktemp("symbols") / "libk.so", code, "-shared", "-lm")


@pytest.mark.parametrize(
    "name", ["entry", "hidden", "_ZL6hiddenv", "hidden()", "blas::scale", "blas::*", "*scale<double>*"]
)
def test_a_defined_symbol_is_found(name, library):
    assert not findings(library, symbols=[name])


@pytest.mark.parametrize("name", ["elsewhere", "sin", "scale", "entr", "lapack::*"])
def test_a_symbol_that_is_only_used_or_alike_is_missing(name, library):
    assert [finding.kind for finding in findings(library, symbols=[name, "entry"])] == ["missing-symbol"]


def test_links(library):
    assert not findings(library, links=["m", "libm", "libm.so", "libm.so.6", "libm*"])
    assert [finding.kind for finding in findings(library, links=["libmvec"])] == ["missing-library"]
