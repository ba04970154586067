"""drywarp.lock and its mirrors."""

import pytest

from drywarp.manifest.lock import Pin, lock_bytes, read_lock
from drywarp.sources.mirror import MirrorLine
from drywarp.system.errors import DrywarpError
from tests.sources.world import words, write
from tests.support.saving import SAVED_AS

COMMIT = "0123456789abcdef0123456789abcdef01234567"
VERSION_1 = f'version = 1\n\n[source.xla]\ncommit = "{COMMIT}"\ndate = "2026-01-02T03:04:05Z"\n'
PIN = Pin(commit=COMMIT, date="2026-01-02T03:04:05Z")
MIRROR = 'mirror = { file = "commits.env", key = "UP" }\n'
AS_SAVED = {
    "stored sample": VERSION_1,
    **{name: save(f"# café\n{VERSION_1}") for name, save in SAVED_AS.items()},
    "upper case": VERSION_1.replace(COMMIT, COMMIT.upper()),
    "bare date": VERSION_1.replace('"2026', "2026").replace('Z"', "Z"),
}


@pytest.mark.parametrize("data", AS_SAVED.values(), ids=AS_SAVED)
def test_a_lock_as_people_save_it(tmp_path, data):
    write(tmp_path, {"drywarp.lock": data})
    assert read_lock(tmp_path) == {"xla": PIN}


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ("version = 2\nshape = 'new'\n", "format version 2"),
        (VERSION_1.replace("version = 1", ""), "version = 1"),
        (VERSION_1.replace(COMMIT, "main"), "drywarp.lock:4"),
        (VERSION_1.replace("commit", "comit"), "comit"),
        (f"<<<<<<< HEAD\n{VERSION_1}", "drywarp.lock:1"),
        ("version = 1\nsource = { xla = 3 }", "xla"),
    ],
)
def test_a_bad_lock_is_refused(tmp_path, data, said):
    write(tmp_path, {"drywarp.lock": data})
    with pytest.raises(DrywarpError, match=said):
        read_lock(tmp_path)


def test_any_source_name_survives(tmp_path):
    pins = dict.fromkeys(["xla-rocm", "llvm.org", "c++", "é"], PIN)
    write(tmp_path, {"drywarp.lock": lock_bytes(pins)})
    assert read_lock(tmp_path) == pins


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_a_mirror_gives_the_first_pin_and_only_its_value_changes(project, upstream, encoding):
    def env(commit):
        return f'export UP="{commit}" # café\r\nCUDA_UP={COMMIT}\r\n# UP=old\r\nUP_2=x'.encode(encoding)

    tip = upstream.noise()
    write(project.root, {"commits.env": env(upstream.first)})
    project.configure(MIRROR)
    project.start()
    assert project.pin() == upstream.first
    project.bump()
    assert (project.root / "commits.env").read_bytes() == env(tip)


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_a_mirror_as_people_save_it(tmp_path, save):
    old, new = (save(f"FIRST=1 # café\nUP={value}\n") for value in ("old", "new"))
    (path := tmp_path / "commits.env").write_bytes(old)
    assert [MirrorLine(path, key).value() for key in ("FIRST", "UP")] == ["1", "old"]
    assert MirrorLine(path, "UP").updated(old, "new") == new


def test_two_sources_share_a_mirror_file(project, upstream):
    write(project.root, {"commits.env": "OTHER=1"})
    project.configure(f'{MIRROR}[source.twin]\ngit = "{upstream.url}"\n{MIRROR.replace("UP", "TWIN")}')
    project.start()
    tip = upstream.noise()
    project.bump("twin")
    assert (project.root / "commits.env").read_text() == f"OTHER=1\nUP={upstream.first}\nTWIN={tip}\n"


def test_sync_restores_a_mirror_and_says_so(project, upstream):
    project.configure(MIRROR)
    project.start()
    write(project.root, {"commits.env": f"UP={COMMIT}\n"})
    assert COMMIT in words(project.run("status", status="failed"))
    assert f"it was {COMMIT}" in project.say("sync")[1]
    assert (project.root / "commits.env").read_text() == f"UP={upstream.first}\n"


@pytest.mark.parametrize("form", ["short", "tag", "placeholder"])
def test_a_mirror_may_name_the_first_pin_in_other_ways(project, upstream, form):
    upstream.git("tag", "v1.0")
    head = upstream.noise()
    value = {"short": upstream.first[:10], "tag": "v1.0", "placeholder": "TODO"}[form]
    (project.root / "commits.env").write_text(f"UP={value}\n")
    project.configure('mirror = { file = "commits.env", key = "UP" }\n')
    project.start()
    assert project.pin() == (head if form == "placeholder" else upstream.first)
