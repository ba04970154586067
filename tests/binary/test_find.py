"""GPU code is found in every container, by content."""

import os
import re
import shutil
import zipfile

import pytest

from drywarp.binary.find import find_items, may_hold_code
from drywarp.binary.items import GpuCode, Unreadable
from drywarp.binary.kernels import kernel_resources
from drywarp.system.errors import DrywarpError
from drywarp.toolchain.archs import AMD_BY_MACHINE, parse_arch
from tests.support.kernels import build, kernel, run
from tests.support.programs import hip, source
from tests.support.saving import SAVED_AS
from tests.support.tools import tool

ONE, TWO = "_Z3onePf", "_Z3twoPf"
LIBRARY = [("gfx90a:xnack+", ONE), ("gfx942", ONE), ("gfx942", TWO)]
HOLDS = {
    "one.o": LIBRARY[:2],
    "lib.so": LIBRARY,
    "lib.a": LIBRARY,
    "thin.a": LIBRARY,
    "plain.bundle": LIBRARY[:2],
    "ccob2.bundle": [("gfx942", ONE)],
    "ccob3.bundle": [("gfx942", ONE)],
    "newdriver.o": [("gfx942", ONE)],
    **{name: [("gfx950", "k")] for name in ("v4.hsaco", "v5.hsaco", "v6.hsaco", "v6.o")},
    "cuda.o": [("sm_80", ONE), ("sm_90a", ONE), ("sm_90a", ONE)],
    "lz4.fatbin": [("sm_80", ONE), ("sm_80", ONE)],
    "k.cubin": [("sm_90a", ONE)],
    "k.ptx": [("sm_86", ONE)],
    "pack.whl": [*LIBRARY, ("gfx950", "k")],
}


def kernels_in(*paths, archs=()):
    items = list(find_items(paths, archs))
    assert not [item for item in items if isinstance(item, Unreadable)]
    codes = [item for item in items if isinstance(item, GpuCode)]
    return sorted((str(code.arch), each.name) for code in codes for each in kernel_resources(code))


def causes(*paths):
    return [item.cause for item in find_items(paths) if isinstance(item, Unreadable)]


@pytest.mark.parametrize("name", HOLDS)
def test_container(name, containers):
    disguised = shutil.copy(containers / name, containers / f"disguised-{name}.txt")
    assert kernels_in(disguised) == HOLDS[name]


@pytest.mark.parametrize("name", ["plain.bundle", "ccob2.bundle", "ccob3.bundle"])
def test_code_objects_are_those_that_llvm_unpacks(name, containers, tmp_path):
    files = [f"--input={containers / name}", f"--output={tmp_path / 'k.co'}"]
    run(
        tool("clang-offload-bundler-22"),
        "--unbundle",
        "--type=o",
        "--targets=hip-amdgcn-amd-amdhsa--gfx942",
        *files,
    )
    ours = [code.data for code in find_items([containers / name]) if code.arch.name == "gfx942"]
    assert ours == [(tmp_path / "k.co").read_bytes()]


def test_fat_binary_entries_are_those_that_cuobjdump_unpacks(containers, tmp_path):
    run(tool("cuobjdump"), "-xelf", "all", containers / "lz4.fatbin", cwd=tmp_path)
    ours = [item.data for item in find_items([containers / "lz4.fatbin"]) if item.format == "cubin"]
    assert ours == [path.read_bytes() for path in tmp_path.iterdir()]


def test_machine_numbers_are_llvms(tmp_path):
    help_text = run("sh", "-c", f"{tool('llc-22')} -march=amdgcn -mcpu=help 2>&1 </dev/null")
    names = set(re.findall(r"^  (gfx[\w-]+) +- Select", help_text, re.MULTILINE))
    assert len(names) > 40
    for name in names:
        run(
            tool("llvm-mc-22"),
            "-triple=amdgcn-amd-amdhsa",
            f"-mcpu={name}",
            "-filetype=obj",
            "-o",
            tmp_path / "e",
            input="",
        )
        assert AMD_BY_MACHINE[(tmp_path / "e").read_bytes()[48]] == parse_arch(name).name == name


def test_members_are_named(containers):
    names = {
        item.place.artifact for item in find_items([containers / "pack.whl"]) if isinstance(item, GpuCode)
    }
    members = ("lib.a(one.o)", "lib.a(a_rather_long_member_name.o)", "data/k.bin")
    assert names == {f"{containers}/pack.whl!pack/{member}" for member in members}


@pytest.mark.parametrize("name", ["v5.hsaco", "plain.bundle", "ccob3.bundle"])
def test_code_in_a_byte_array_is_found(name, containers, tmp_path):
    def library(content):
        array = ",".join(map(str, content))
        program = f'const char magic[] = "\\177ELF\\2\\1\\1@ CCOB"; const unsigned char code[] = {{{array}}};'
        run("cc", "-shared", "-xc", "-", "-o", tmp_path / "lib.so", input=program)
        return tmp_path / "lib.so"

    content = (containers / name).read_bytes()
    assert kernels_in(library(content)) == HOLDS[name]
    assert causes(library(content[:-300]))


def test_husks_and_bitcode_in_a_folder_are_named(tmp_path):
    (folder := tmp_path / "out").mkdir()
    hip(folder / "a.o", "-c", "-flto", source(tmp_path, "one", ".hip"))
    (folder / "b.so.1").touch()
    (folder / "c.a").write_text("version https://git-lfs.github.com/spec/v1\n")
    (folder / "d.so").write_text("INPUT(libk.so.1)\n")
    assert [cause.split(":")[0] for cause in causes(folder)] == [
        "its GPU code is not machine code until it is linked",
        "it is empty",
        "it is a Git LFS pointer",
    ]


def test_a_folder_passes_over_other_files_and_reads_each_once(containers, tmp_path):
    shutil.copy(containers / "lib.so", tmp_path / "libk.so.1")
    (tmp_path / "libk.so").symlink_to("libk.so.1")
    (tmp_path / "loop").symlink_to(".")
    (tmp_path / "dangling").symlink_to("nowhere")
    (tmp_path / "notes.md").write_text("Write:\n\n.amdhsa_kernel k\n")
    (tmp_path / "x86.s").write_text(".text\nret\n")
    (tmp_path / "empty").touch()
    os.mkfifo(tmp_path / "pipe")
    assert kernels_in(tmp_path) == LIBRARY
    assert {item.place.path for item in find_items([tmp_path])} == {tmp_path / "libk.so.1", None}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_assembly_and_ptx_as_people_save_them(save, containers, tmp_path):
    (tmp_path / "body.inc").write_text("s_nop 0\n")
    text = '; café\n.amdgcn_target "amdgcn-amd-amdhsa--gfx90a:xnack-"\n' + kernel("k", '.include "body.inc"')
    (tmp_path / "k é.txt").write_bytes(save(text))
    (tmp_path / "ptx.txt").write_bytes(save("// café\n" + (containers / "k.ptx").read_text()))
    assert kernels_in(tmp_path) == [("gfx90a:xnack-", "k"), ("sm_86", ONE)]
    assert sorted(path.name for path in tmp_path.iterdir() if may_hold_code(path)) == ["k é.txt", "ptx.txt"]


def test_a_script_that_only_mentions_a_directive_holds_no_code(tmp_path):
    (tmp_path / "tool.py").write_text('START = ".amdhsa_kernel"\n')
    assert not may_hold_code(tmp_path / "tool.py")


def test_assembly_with_tritons_triple(tmp_path):
    (tmp_path / "k.amdgcn").write_text(
        '.amdgcn_target "amdgpu9.50-amd-amdhsa-unknown-gfx950"' + kernel("k", "")
    )
    assert kernels_in(tmp_path) == [("gfx950", "k")]


def test_assembly_without_a_target_takes_the_given_ones(tmp_path):
    (path := tmp_path / "k.s").write_text(kernel("k", "s_nop 0"))
    assert "pass --arch" in causes(path)[0]
    assert kernels_in(path, archs=[parse_arch("gfx942"), parse_arch("gfx950")]) == [
        ("gfx942", "k"),
        ("gfx950", "k"),
    ]


def test_an_assembly_error_names_its_line(tmp_path):
    (path := tmp_path / "k.s").write_text('.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\nv_nonsense v0\n')
    assert f"{path}:2:1: error: invalid instruction" in causes(path)[0]


def test_empty_kernels_are_told_from_those_with_no_stated_size(tmp_path):
    empty = kernel("empty", "").replace("s_endpgm", "")
    unsized = kernel("unsized", "s_nop 1").replace(".size", "; .size")
    (code,) = find_items(
        [build(tmp_path / "k.co", empty + kernel("real", "") + unsized + empty.replace("empty", "last"))]
    )
    assert {each.name: each.empty for each in kernel_resources(code)} == {
        "empty": True, "real": False, "unsized": False, "last": True
    }  # fmt: skip


def test_a_zip_that_holds_itself_deeper_and_deeper_is_refused(tmp_path):
    (path := tmp_path / "deep.zip").write_bytes(b"")
    for _ in range(20):
        inner = path.read_bytes()
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("../inner.zip", inner)
    assert causes(path) == ["it is packed more than 8 archives deep"]


def test_a_missing_path_is_an_error_before_any_work(containers):
    with pytest.raises(DrywarpError, match=r"nothing\.so does not exist"):
        find_items([containers, containers / "nothing.so"])
