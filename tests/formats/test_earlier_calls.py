"""A program that was written against an earlier drywarp keeps working."""

from drywarp.audit.hardware import hardware_of
from drywarp.binary.embedded import embedded_files
from drywarp.binary.region import Region
from drywarp.sources.folder import PatchFolder
from drywarp.toolchain import assembler
from drywarp.toolchain.archs import Arch


def test_names_and_arguments(tmp_path):
    assert hardware_of(Arch("gfx950")).shared == 160 * 1024
    assert list(embedded_files(Region.of_bytes(b"no code"))) == []
    assert issubclass(assembler.CompileError, assembler.AssemblyError)

    (tmp_path / "forgotten.patch").touch()
    (tmp_path / "series").touch()
    assert PatchFolder.read(tmp_path, tmp_path).unlisted() == ["forgotten.patch"]
