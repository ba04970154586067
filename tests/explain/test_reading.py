"""However a log is stored, and wherever its blocks are cut, the answer is the same."""

import gzip
import tracemalloc
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drywarp.explain import files
from drywarp.explain.files import CHUNK, UnreadableLogError
from drywarp.explain.log import explain_jobs, explain_log, explain_text
from drywarp.explain.rules import FRAME_RULES, OUTPUT_RULES
from tests.explain.samples import COMPILE_ERROR, EXITED, GITHUB_END, LOGS, github_step

LOG = f"café\n10%\r100%\n\f\n{COMPILE_ERROR} é\nmake: *** [a.o] Error 1\n"
FORMS = {
    "UTF-8 with a mark": LOG.encode("utf-8-sig"),
    "UTF-16": LOG.encode("utf-16"),
    "UTF-16 with no mark": LOG.encode("utf-16-le"),
    "UTF-16, big-endian": f"\ufeff{LOG}".encode("utf-16-be"),
    "Latin-1": LOG.encode("latin-1"),
    "CRLF": LOG.replace("\n", "\r\n").encode(),
    "colours and links": LOG.replace("error:", "\x1b[01;31m\x1b[Kerr\x1b]8;;x\x07or:\x1b(B\x1b[m").encode(),
    "Docker": "".join(f"#8 1.25 {line}\n" for line in LOG.split("\n")).encode(),
    "gzip": gzip.compress(LOG.encode()),
    "gzip of UTF-16": gzip.compress(LOG.encode("utf-16")),
}


@pytest.fixture
def saved(tmp_path):
    def save(data):
        path = tmp_path / "build.log"
        if isinstance(data, dict):
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, text in data.items():
                    archive.writestr(name, text)
        else:
            path.write_bytes(data)
        return path

    return save


@pytest.mark.parametrize("data", FORMS.values(), ids=FORMS)
def test_forms(saved, data):
    found = explain_log(saved(data))
    assert (found.line, found.text, found.cause) == (4, f"{COMPILE_ERROR} é", "code")
    assert [near.text for near in found.context if near.line in (2, 3)] == ["100%", ""]


@pytest.mark.parametrize("name", ["reference/ctest-assert.log", "reference/werror.log", "tools/gtest.log"])
def test_a_block_may_end_anywhere(saved, name):
    data = (LOGS / name).read_bytes().removeprefix(b"\xef\xbb\xbf")
    alone = explain_log(LOGS / name)
    for into in range(0, len(data), len(data) // 23):
        filler = (CHUNK - into) // 8
        found = explain_log(saved(b"working\n" * filler + data + b"\n" * 9))
        assert (found.line - filler, found.text, found.cause) == (alone.line, alone.text, alone.cause)


@pytest.mark.parametrize("prefix", ["", "7: "])
@pytest.mark.parametrize("failing", [0, 6_000, 7_700, 19_999])
def test_one_failure_among_many_noisy_tests(saved, prefix, failing):
    lines = []
    for number in range(20_000):
        lines += [f"[ RUN      ] A.{number}", f"a.c:{number}:1: error: stride"]
        lines += [f"[  FAILED  ] A.{number}" if number == failing else f"[       OK ] A.{number}"]
    log = "".join(f"{prefix}{line}\n" for line in lines) + "1/1 Test #7: a ...***Failed 1.0 sec\n"
    assert explain_log(saved(log.encode())).line == 3 * failing + 2


@pytest.mark.parametrize("after", [0, 3 * CHUNK])
def test_one_long_line_is_read_in_little_memory(saved, after):
    path = saved(b"first\n" + b"x" * (60 * CHUNK - 20) + COMPILE_ERROR.encode() + b"y" * after)
    tracemalloc.start()
    found = explain_log(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found.line, found.cause) == (2, "code")
    assert COMPILE_ERROR in found.text
    assert len(found.text) < 3000
    assert peak < 20 * CHUNK


@pytest.mark.parametrize("with_whole_jobs", [True, False])
def test_github_export(saved, with_whole_jobs):
    passed, failed = (
        github_step("./a", "error: survived\n"),
        github_step("make", f"{COMPILE_ERROR}\n", error=EXITED),
    )
    members = {
        "build/system.txt": "Waiting for a runner\n",
        "build/10_Upload.txt": github_step("./upload", "error: fallout\n", error=EXITED),
        "build/1_Set up.txt": passed,
        "build/2_Make.txt": failed,
        "a lint/1_Set up.txt": passed,
        "a lint/2_Complete job.txt": GITHUB_END,
    }
    if with_whole_jobs:
        members |= {"0_a lint.txt": passed + GITHUB_END, "1_build.txt": passed + failed}
    path = saved(members)
    build, lint = explain_jobs(path)
    assert (build.path, build.line) == (
        (path / "1_build.txt", 10) if with_whole_jobs else (path / "build/2_Make.txt", 5)
    )
    assert lint.line is None


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(LOG.encode())[:-20],
        b"\x1f\x8bnonsense",
        b"PK\x03\x04cut",
        {},
        b"\x7fELF\2\1",
        b"\xfd7zXZ\0",
    ],
)
def test_damage_is_named(saved, data):
    with pytest.raises(UnreadableLogError, match=r"cannot read .*build\.log: \w"):
        explain_log(saved(data))


@pytest.mark.parametrize("data", [gzip.compress(b"x" * 5000), {"a.txt": "x" * 5000}], ids=["gzip", "zip"])
def test_unpacking_has_a_limit(saved, monkeypatch, data):
    monkeypatch.setattr(files, "MOST_UNPACKED", 4000)
    with pytest.raises(UnreadableLogError, match="unpacks to more than"):
        explain_log(saved(data))


@pytest.mark.parametrize("wrap", [bytes, lambda data: {"a.txt": data}], ids=["gzip", "gzip in zip"])
def test_a_log_that_packs_too_well_is_measured_before_it_is_searched(saved, monkeypatch, wrap):
    text = b"waiting for the lock\n" * 150_000 + LOG.encode()
    path = saved(wrap(gzip.compress(text)))
    assert b"".join(b"".join(log.chunks) for job in files.jobs_in(path) for log in job) == text

    monkeypatch.setattr(files, "MOST_UNPACKED", len(text) - 1)
    searched = []
    with pytest.raises(UnreadableLogError, match="unpacks to more than"):
        searched.extend(len(chunk) for job in files.jobs_in(path) for log in job for chunk in log.chunks)
    assert searched == [CHUNK]


LINES = st.sampled_from([rule.example for rule in (*FRAME_RULES, *OUTPUT_RULES)]) | st.text(
    "ab: \r\t", max_size=9
)


@settings(max_examples=300)
@given(st.lists(st.tuples(st.sampled_from(["", "", "", "4: "]), LINES).map("".join), max_size=12))
def test_the_text_is_on_the_line_that_is_named(lines):
    found = explain_text("\n".join(lines))
    if found.line is None:
        assert found.cause == "unknown"
    else:
        assert found.text in lines[found.line - 1]
        assert found.line in [near.line for near in found.context]
