"""Properties of the container parsers: what was packed comes out, and damage gives a reason, never a crash."""

import hashlib
import struct
import zlib

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from drywarp.audit.run import audit
from drywarp.audit.wanted import Wanted
from drywarp.binary import archives, bundle
from drywarp.binary.region import CorruptError, Region
from drywarp.scan.run import scan
from drywarp.system.expansion import ExpansionError
from tests.support import sweeps

SAMPLES = [
    "v5.hsaco",
    "v5.o",
    "one.o",
    "lib.so",
    "lib.a",
    "plain.bundle",
    "ccob3.bundle",
    "pack.whl",
    "cuda.o",
    "lz4.fatbin",
    "k.cubin",
]
EDGES = [b"\0", b"\xff", b"\x80", b"\xff" * 4, b"\xff" * 8, bytes(8), b"\xff\xff\xff\x7f"]

entry_lists = st.lists(
    st.tuples(st.from_regex(r"hip-[a-z0-9-]{1,20}", fullmatch=True), st.binary(min_size=1)), max_size=4
)


def packed(entries, gap):
    offset = 32 + sum(24 + len(name) for name, _ in entries)
    table = body = b""
    for name, data in entries:
        body += bytes(gap)
        table += struct.pack("<QQQ", offset + len(body), len(data), len(name)) + name.encode()
        body += data
    return b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(entries)) + table + body


def compressed(plain, version, method):
    payload = (zlib.compress, zstandard.compress)[method](plain)
    sizes = struct.Struct("<II" if version == 2 else "<QQ")
    total = 16 + sizes.size + len(payload)
    checksum = hashlib.md5(plain).digest()[:8]
    return b"CCOB" + struct.pack("<HH", version, method) + sizes.pack(total, len(plain)) + checksum + payload


@given(
    st.lists(
        st.tuples(entry_lists, st.integers(0, 9), st.sampled_from([None, (2, 0), (2, 1), (3, 0), (3, 1)]))
    )
)
def test_bundles_in_a_row_come_out_whole(bundles):
    data = b""
    for entries, gap, compression in bundles:
        plain = packed(entries, gap)
        data += (compressed(plain, *compression) if compression else plain) + bytes(gap * 1000)
    assert list(bundle.entries(Region.of_bytes(data))) == [
        each for entries, _, _ in bundles for each in entries
    ]


@given(entry_lists, st.data())
def test_a_damaged_compressed_bundle_never_gives_other_code(entries, data):
    damaged = bytearray(compressed(packed(entries, 0), 3, 1))
    damaged[data.draw(st.integers(0, len(damaged) - 1))] ^= data.draw(st.integers(1, 255))
    try:
        found = list(bundle.entries(Region.of_bytes(bytes(damaged))))
    except (CorruptError, ExpansionError):
        return
    assert found == entries


@given(st.lists(st.tuples(st.from_regex(r"[a-z][a-z. ]{0,30}o", fullmatch=True), st.binary())), st.booleans())
def test_archive_members_come_out_whole(members, bsd):
    def member(name, data):
        return f"{name:<48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)

    if bsd:
        body = b"".join(member(f"#1/{len(name)}", name.encode() + data) for name, data in members)
    else:
        names = "".join(f"\n{name}/" for name, _ in members) + "\n"
        body = member("//", names.encode())
        body += b"".join(member("/" + str(names.index(f"\n{name}/") + 1), data) for name, data in members)
    found = archives.ar_members(Region.of_bytes(b"!<arch>\n" + body))
    assert [(name, content.read()) for name, content in found] == members


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=100 if sweeps.FULL else 12)
@given(data=st.data())
def test_a_truncated_file_is_named_and_never_passes(name, containers, data):
    whole = (containers / name).read_bytes()
    (path := containers / "truncated").write_bytes(whole[: data.draw(st.integers(0, len(whole) - 9))])
    outcome = audit([path], Wanted()).outcome
    assert outcome.status != "passed"
    assert outcome.coverage.unchecked[0].startswith(str(path))


def test_an_archive_that_is_cut_between_members_is_truncated(containers, tmp_path):
    whole = (containers / "lib.a").read_bytes()
    (tmp_path / "cut.a").write_bytes(whole[: whole.rindex(b"`\n\x7fELF") - 58])
    assert "truncated" in audit([tmp_path / "cut.a"], Wanted()).outcome.coverage.unchecked[0]


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=25 if sweeps.FULL else 2)
@given(rng=st.randoms(use_true_random=True))
def test_damaged_files_leave_the_others_checked(name, containers, tmp_path_factory, rng):
    whole, folder = (containers / name).read_bytes(), tmp_path_factory.mktemp("damaged")
    filled = [offset for offset, byte in enumerate(whole) if byte]
    for number in range(40):
        damaged = bytearray(whole)
        for offset in rng.sample(filled, rng.choice([1, 1, 4])):
            patch = rng.choice([*EDGES, rng.randbytes(1), rng.randbytes(4)])
            damaged[offset : offset + len(patch)] = patch
        (folder / str(number)).write_bytes(damaged)
    paths = [*folder.iterdir(), containers / "v6.hsaco"]
    assert audit(paths, Wanted(symbols=["absent"])).kernels[-1].artifact == str(paths[-1])
    outcome = scan(paths)
    assert outcome.coverage.kernels >= 1
    assert all(reason.startswith(str(folder)) for reason in outcome.coverage.unchecked)
