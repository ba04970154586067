"""Archives that expand without end or lead elsewhere are refused, under a cap on memory."""

import gzip
import io
import json
import os
import subprocess
import sys
import tarfile
import zipfile

import pytest

from drywarp.audit.run import audit
from drywarp.audit.wanted import Wanted
from drywarp.binary.code_object import CodeObject
from drywarp.binary.find import find_items, may_hold_code
from drywarp.binary.items import Unreadable
from drywarp.binary.region import CorruptError
from drywarp.explain.files import UnreadableLogError
from drywarp.explain.log import explain_log
from drywarp.system import expansion
from tests.binary import bombs


def test_each_kind_of_bomb_is_refused_with_its_cause(tmp_path):
    kinds = bombs.all_kinds()
    for name, (data, _) in kinds.items():
        (tmp_path / name).write_bytes(data)
    capped = ["bash", "-c", 'ulimit -v 600000 -f 1024 && exec "$@"', "bash", sys.executable, "-m", "drywarp"]
    done = subprocess.run(
        [*capped, "audit", "--json", *kinds], cwd=tmp_path, capture_output=True, check=False
    )
    assert (done.returncode, done.stderr) == (3, b"")
    unchecked = json.loads(done.stdout)["coverage"]["unchecked"]
    said = {name: [each for each in unchecked if each.startswith(name)] for name in kinds}
    assert {
        name: lines for name, lines in said.items() if len(lines) != 1 or kinds[name][1] not in lines[0]
    } == {}


@pytest.mark.parametrize(
    "inner",
    [
        bombs.zipped({str(number): b"" for number in range(999)}),
        b"!<arch>\n" + f"{'a/':<48}{0:<10}`\n".encode() * 999,
        (b"__CLANG_OFFLOAD_BUNDLE__" + bytes(8)) * 999,
        (bytes.fromhex("50ed55ba01001000") + bytes(8)) * 999,
    ],
    ids=["zip", "ar", "bundles", "fat binaries"],
)
def test_empty_members_count_too(inner, tmp_path, monkeypatch):
    monkeypatch.setattr(expansion, "FREE_EXPANSION", bombs.MIB)
    (tmp_path / "many.zip").write_bytes(bombs.zipped({"inner": inner}))
    [refusal] = find_items([tmp_path / "many.zip"])
    assert "the limit for a file of its size" in refusal.cause


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_every_method_of_zip_still_unpacks(method, containers, tmp_path):
    code = (containers / "v5.hsaco").read_bytes()
    (tmp_path / "k.zip").write_bytes(bombs.zipped({"k": code}, method))
    assert [item.data for item in find_items([tmp_path / "k.zip"])] == [code]


def test_a_large_member_is_read_past_its_start_and_its_checksum_is_compared(containers, tmp_path):
    code = (containers / "v5.hsaco").read_bytes() + bytes(33 << 20)
    whole = bombs.zipped({"k": code}, zipfile.ZIP_STORED)
    (tmp_path / "whole.zip").write_bytes(whole)
    (tmp_path / "damaged.zip").write_bytes(whole[:-1000] + b"x" + whole[-999:])
    damaged, found = find_items([tmp_path])
    assert (found.data == code, "CRC" in damaged.cause) == (True, True)


@pytest.mark.parametrize("name", ["../k.co", "a/../../k.co", "{tmp}/k.co", "..\\k.co"])
def test_a_path_that_leads_out_never_passes_and_is_never_written(name, containers, tmp_path, monkeypatch):
    (inner := tmp_path / "a" / "b").mkdir(parents=True)
    monkeypatch.chdir(inner)
    (inner / "k.whl").write_bytes(
        bombs.zipped({name.format(tmp=tmp_path): (containers / "v5.hsaco").read_bytes()})
    )
    [reason] = audit([inner / "k.whl"], Wanted()).outcome.coverage.unchecked
    assert "leads out of the archive" in reason
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["k.whl"]


def test_a_link_in_a_zip_is_not_followed(containers, tmp_path):
    link = zipfile.ZipInfo("k.co")
    link.external_attr = 0o120777 << 16
    (tmp_path / "k.whl").write_bytes(bombs.zipped({link: os.fsencode(containers / "v5.hsaco")}))
    assert list(map(type, find_items([tmp_path / "k.whl"]))) == [Unreadable]


@pytest.mark.parametrize(
    "note", [b"\x81\xa1x" + b"\x91" * 100_000, b"\x81\xaeamdhsa.kernels\xdd\xff\xff\xff\xff"]
)
def test_metadata_that_nests_or_claims_without_end(note, containers, monkeypatch):
    monkeypatch.setattr("drywarp.binary.elf.Elf.notes", lambda *_: [note])
    with pytest.raises(CorruptError, match="its metadata is damaged"):
        CodeObject((containers / "v5.hsaco").read_bytes()).metadata()


@pytest.mark.parametrize("form", ["gzip", "zip", "gzip in zip"])
def test_a_log_has_the_same_allowance(form, tmp_path, monkeypatch):
    monkeypatch.setattr(expansion, "FREE_EXPANSION", bombs.MIB)
    stream = bombs.deflated(8 * bombs.MIB, b"x" * bombs.MIB)
    gzipped = b"\x1f\x8b\x08" + bytes(7) + stream
    forms = {
        "gzip": gzipped,
        "zip": bombs.zip_of_stream(stream, 8 * bombs.MIB),
        "gzip in zip": bombs.zipped({"1.txt": gzipped}),
    }
    (tmp_path / "log").write_bytes(forms[form])
    with pytest.raises(UnreadableLogError, match="the limit for a file of its size"):
        explain_log(tmp_path / "log")


def test_zip_files_within_zip_files_run_out_sooner(tmp_path, monkeypatch):
    monkeypatch.setattr(expansion, "FREE_EXPANSION", bombs.MIB)
    inner = bombs.zipped({str(number): b"" for number in range(40)})
    (tmp_path / "flat.zip").write_bytes(inner)
    (tmp_path / "nested.zip").write_bytes(bombs.zipped({"inner": inner}))
    [refusal] = find_items([tmp_path])
    assert (refusal.artifact, "the limit for" in refusal.cause) == (str(tmp_path / "nested.zip"), True)


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["tar", "tar.gz"])
def test_a_tar_file_is_named_as_one(pack, tmp_path):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("../libk.so"))
    (tmp_path / "release").write_bytes(pack(data.getvalue()))
    [refusal] = find_items([tmp_path / "release"])
    assert refusal.cause == "it is a tar file or a compressed file: unpack it first"


def test_compressed_gpu_code_is_not_passed_over(containers, tmp_path):
    (packed := tmp_path / "k.hsaco.gz").write_bytes(gzip.compress((containers / "v5.hsaco").read_bytes()))
    (tmp_path / "manual.1.gz").write_bytes(gzip.compress(b"words"))
    [refusal] = find_items([tmp_path])
    assert (refusal.artifact, "unpack it" in refusal.cause, may_hold_code(packed)) == (
        str(packed),
        True,
        True,
    )
