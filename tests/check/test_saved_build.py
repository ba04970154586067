"""A saved build that is cut short, leads elsewhere or expands without end."""

import io
import json
import tarfile

import pytest
import zstandard

from drywarp.pipeline import saved_build
from tests.binary.bombs import GIB, zstd_zeros
from tests.support.errors import refused


def member(name, kind=tarfile.REGTYPE, link="", size=0):
    made = tarfile.TarInfo(name)
    made.type, made.linkname, made.size = kind, link, size
    return made


def blocks(*members):
    return b"".join(each.tobuf(tarfile.GNU_FORMAT) for each in (member("cpu/a", tarfile.DIRTYPE), *members))


def whole(*members):
    return zstandard.compress(blocks(*members) + bytes(tarfile.RECORDSIZE))


@pytest.fixture
def unpack(tmp_path):
    def run(data):
        (tmp_path / "build").write_bytes(data)
        saved_build.unpack(tmp_path / "build", tmp_path / "out", {tmp_path / "out/cpu/a"})

    (tmp_path / "mine").write_text("mine")
    yield run
    assert {path.name for path in tmp_path.iterdir()} <= {"build", "mine", "out"}
    assert (tmp_path / "mine").read_text() == "mine"


UP = member("cpu/a/up", tarfile.SYMTYPE, "../../..")
REFUSED = {
    "dots": (whole(member("cpu/a/../../../new")), "outside"),
    "dots first": (whole(member("../new")), "outside"),
    "absolute": (whole(member("/cpu/a/new")), "outside"),
    "through a link": (whole(UP, member("cpu/a/up/new")), "outside"),
    "over a link": (whole(member("cpu/a/f", tarfile.SYMTYPE, "../../../mine"), member("cpu/a/f")), "outside"),
    "hard link": (whole(member("cpu/a/f", tarfile.LNKTYPE, "../mine")), "outside"),
    "device": (whole(member("cpu/a/f", tarfile.CHRTYPE)), "a device"),
    "endless file": (zstd_zeros(64 * GIB, blocks(member("cpu/a/f", size=64 * GIB))), "the limit"),
    "endless name": (zstd_zeros(GIB, blocks(member("n", tarfile.GNUTYPE_LONGNAME, size=GIB))), "damaged"),
    "cut between members": (zstandard.compress(blocks(member("cpu/a/f"))), "cut short"),
}


@pytest.mark.parametrize(("data", "cause"), REFUSED.values(), ids=REFUSED)
def test_it_is_refused(unpack, data, cause):
    with refused(cause):
        unpack(data)


def test_a_link_may_point_anywhere(unpack, tmp_path):
    unpack(whole(UP))
    assert (tmp_path / "out/cpu/a/up").resolve() == tmp_path


@pytest.mark.parametrize(
    ("header", "cause"),
    [(json.dumps({"version": 2}), "format version 2.*upgrade"), ("[" * 100_000, "not a whole")],
    ids=["newer", "deep"],
)
def test_a_header_that_is_refused(tmp_path, header, cause):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        archive.addfile(member("drywarp-build.json", size=len(header)), io.BytesIO(header.encode()))
    (tmp_path / "build").write_bytes(zstandard.compress(file.getvalue()))
    with refused(cause):
        saved_build.read_header(tmp_path / "build")
