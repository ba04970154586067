"""Patch and series files as people and their tools write them."""

import base64
import codecs

import pytest

from drywarp.sources.folder import PatchFolder
from tests.sources.world import Project, applied_by_git, commit, files_in, git, text, words, write
from tests.support.saving import SAVED_AS

FIX_A = ("Fix a", {"a.c": text("a", l5="fixed")})
HUNK = "@@ -4,3 +4,3 @@\n a 4\n-a 5\n+fixed\n a 6\n"
PLAIN = f"--- a/a.c\n+++ b/a.c\n{HUNK}"
MAIL = "From: Test Author <author@example.com>\nSubject: [PATCH] Fix a\n"
FORMS = {
    "plain diff": PLAIN,
    "diff -ru": f"diff -ru x/a.c y/a.c\n--- x/a.c\t2024-01-02 03:04\n+++ y/a.c\t2024-01-02 03:05\n{HUNK}",
    "quilt": f"Why we do this.\n\nIndex: up/a.c\n{'=' * 67}\n--- up.orig/a.c\n+++ up/a.c\n{HUNK}",
    "byte-order mark": codecs.BOM_UTF8 + PLAIN.encode(),
    "utf-16 and crlf": SAVED_AS["utf-16"](PLAIN),
    "latin-1 message": f"{MAIL}\nCaf\xe9\n---\n{PLAIN}".encode("latin-1"),
    "base64 mail": f"{MAIL}Content-Transfer-Encoding: base64\n\n".encode()
    + base64.encodebytes(PLAIN.encode()),
    "blank lines around": f"\n\n{MAIL}Date: yesterday\n\n{PLAIN}\n\n",
}


@pytest.mark.parametrize("data", FORMS.values(), ids=FORMS)
def test_each_form_applies_and_keeps_its_bytes_and_can_be_refreshed(project, upstream, data):
    write(project.patches, {"fix.patch": data})
    project.start()
    assert project.read("a.c") == text("a", l5="fixed")
    before = project.files()
    project.run("save", status="passed")
    assert project.files() == before
    upstream.commit("Rename", {"a.c": None, "z.c": text("a")})
    assert project.bump() == [("refreshed", None)]
    upstream.git("apply", project.patches / "fix.patch")
    assert (upstream.path / "z.c").read_text() == project.read("z.c") == text("a", l5="fixed")


def test_a_file_of_several_mails_is_one_patch(project, upstream):
    made = upstream.patches(FIX_A, ("Fix more\n\nSecond reason.", {"a.c": text("a", l5="fixed", l7="more")}))
    write(project.patches, {"both.patch": b"".join(made.values())})
    project.start()
    upstream.commit("Context", {"a.c": text("a", l3="upstream")})
    assert project.bump() == [("refreshed", None)]
    assert project.read("a.c") == text("a", l3="upstream", l5="fixed", l7="more")
    assert b"Second reason." in (project.patches / "both.patch").read_bytes()


def test_a_file_with_crlf_is_patched_as_bytes(project, upstream):
    def dos(**changed):
        return text(**changed).replace("\n", "\r\n")

    upstream.commit("DOS", {"dos.c": dos()})
    project.start(("Fix", {"dos.c": dos(l5="fixed"), "new.bat": "new\r\n"}))
    upstream.commit("Context", {"dos.c": dos(l3="upstream")})
    assert project.bump() == [("refreshed", None)]
    assert project.read("dos.c") == dos(l3="upstream", l5="fixed")
    assert project.read("new.bat") == "new\r\n"


def test_a_patch_gives_the_same_tree_however_it_was_saved(project, upstream, tmp_path):
    def change(folder):
        (folder / "src/b.c").chmod(0o755)
        edited = {"a.c": text("a", l5="fixed"), "accents.c": "// café\n// thé\n", "bare": "two"}
        return edited | {"run.sh": "true\n", "src/c.c": None, "src/d.c": text("c"), "logo": b"\0\r\n"}

    upstream.commit("More", {"accents.c": "// café\n", "bare": "one"})
    [(name, data)] = upstream.patches(("Répare", change), options=["--no-signature"]).items()
    write(tmp_path, {name: data})
    right = applied_by_git(upstream, "main", [tmp_path / name], tmp_path / "oracle")
    for way, save in SAVED_AS.items():
        write(project.patches, {name: save(data.decode())})
        assert project.run("sync", status="passed")["findings"] == [], way
        assert files_in(project.tree) == right, way


@pytest.mark.parametrize("way", ["crlf", "cr", "utf-16", "crlf twice"])
def test_a_converted_patch_gives_each_file_its_own_line_ends_and_encoding(project, upstream, way):
    old = {"dos.c": b"one\r\ntwo\r\nbare", "old.c": b"caf\xe9\n", "unix.c": b"one\n\ntwo\n"}
    new = {"dos.c": b"one\r\n2\r\nbare", "old.c": b"caf\xe9\nth\xe9\n", "unix.c": b"one\n\n2\n"}
    upstream.commit("Kinds", old)
    [(name, data)] = upstream.patches(("Fix", new)).items()
    write(project.patches, {name: SAVED_AS[way](data.replace(b"\r", b"").decode("latin-1"))})
    project.start()
    assert files_in(project.tree).items() >= new.items()


def test_a_converted_patch_is_refused_where_a_new_files_line_ends_cannot_be_told(project, upstream):
    upstream.commit("DOS", {"dos.c": "one\r\n"})
    [(name, data)] = upstream.patches(("Fix", {"dos.c": "two\r\n", "new.c": "x\r\n"})).items()
    write(project.patches, {name: data.replace(b"\r", b"").replace(b"\n", b"\r\n")})
    [finding] = project.run("sync", status="failed")["findings"]
    assert f"{name} does not apply" in finding["message"]
    assert "line ends were converted" in finding["message"]


def test_a_diff_that_no_series_lists_is_pointed_out(project):
    write(project.patches, {"fix.diff": PLAIN})
    [finding] = project.run("sync", status="passed")["findings"]
    assert (finding["severity"], finding["message"].endswith("fix.diff")) == ("warning", True)
    write(project.patches, {"series": "fix.diff"})
    assert project.run("sync", status="passed")["findings"] == []


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_a_series_as_people_save_it(tmp_path, save):
    series = save("b.patch\n\n# wait\x85 for it\nà.patch -p0\n")
    write(tmp_path, {"series": series, "b.patch": "", "à.patch": ""})
    stack = PatchFolder.read(tmp_path, tmp_path).patches
    assert [(patch.name, patch.strip) for patch in stack] == [("b.patch", 1), ("à.patch", 0)]


def test_a_patch_may_add_an_ignored_file(project, upstream):
    upstream.commit("Ignore", {".gitignore": "*.gen\n"})
    project.start(("Add", {"table.gen": "1\n"}))
    upstream.noise()
    assert project.bump() == [("kept", None)]
    assert git(project.tree, "show", "HEAD:table.gen") == "1"
    assert project.read("table.gen") == "1\n"


def test_name_order_is_plain_and_series_outranks_it(project):
    def step(old, new):
        return f"--- a/a.c\n+++ b/a.c\n@@ -4,3 +4,3 @@\n a 4\n-{old}\n+{new}\n a 6\n"

    steps = {
        "1-x.patch": step("a 5", "one"),
        "2-x.patch": step("one", "two"),
        "10-x.patch": step("two", "ten"),
    }
    write(project.patches, steps)
    assert "10-x.patch" in words(project.run("sync", status="failed"))
    write(project.patches, {"series": "1-x.patch\n2-x.patch\n10-x.patch\n", "unlisted.patch": "junk"})
    assert "unlisted.patch" in words(project.run("sync", status="passed"))
    assert project.read("a.c") == text("a", l5="ten")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_series_with_comments_options_and_line_ends(project, upstream, encoding):
    second = f"--- src/b.c\n+++ src/b.c\n{HUNK.replace('a ', 'b ')}"
    series = "# Ours\r\n\r\n  sub/café one.diff  # why\r\ntwo.patch -p0\r\n#off.patch"
    write(
        project.patches, {"sub/café one.diff": PLAIN, "two.patch": second, "series": series.encode(encoding)}
    )
    project.start()
    landed = upstream.commit("Land", {"a.c": text("a", l5="fixed"), "src/b.c": None, "src/z.c": text("b")})
    assert project.bump() == [("dropped", landed), ("refreshed", None)]
    assert (project.patches / "series").read_bytes() == b"# Ours\r\n\r\ntwo.patch -p0\r\n#off.patch\r\n"
    upstream.git("apply", "-p0", project.patches / "two.patch")
    assert (upstream.path / "src/z.c").read_text() == text("b", l5="fixed")


BROKEN = {
    "empty": "",
    "prose": "Only words.\n",
    "cut short": PLAIN[:-10],
    "no change": PLAIN.replace("+fixed", "+a 5"),
    "needs fuzz": PLAIN.replace(" a 4", " other"),
    "leaves the tree": "--- /dev/null\n+++ b/../../../escape\n@@ -0,0 +1 @@\n+x\n",
    "writes into .git": "--- /dev/null\n+++ b/.git/hooks/post-checkout\n@@ -0,0 +1 @@\n+x\n",
    "file over a folder": "--- /dev/null\n+++ b/src\n@@ -0,0 +1 @@\n+x\n",
    "folder over a file": "--- /dev/null\n+++ b/a.c/x\n@@ -0,0 +1 @@\n+x\n",
    "adds a file that exists": "--- /dev/null\n+++ b/a.c\n@@ -0,0 +1 @@\n+x\n",
    "no binary data": "diff --git a/a.c b/a.c\nindex 111..222 100644\nBinary files a/a.c and b/a.c differ\n",
}


@pytest.mark.parametrize("data", BROKEN.values(), ids=BROKEN)
def test_a_broken_patch_is_named_and_nothing_is_written(project, data):
    project.add_patches(("Fix b", {"src/b.c": text("b", l5="fixed")}))
    write(project.patches, {"0002-broken.patch": data})
    [finding] = project.run("sync", status="failed")["findings"]
    assert "0002-broken.patch" in finding["message"]
    assert not project.tree.exists()
    assert not list(project.root.parent.rglob("escape"))


HOSTILE_SETTINGS = """
[apply]
whitespace = fix
ignoreWhitespace = change
[core]
autocrlf = true
abbrev = 20
quotePath = false
hooksPath = {home}/hooks
[diff]
noprefix = true
context = 1
algorithm = patience
external = false
[merge]
renames = false
conflictStyle = diff3
[commit]
gpgSign = true
[status]
showUntrackedFiles = no
[color]
ui = always
[init]
templateDir = {home}
[safe]
bareRepository = explicit
[fetch]
prune = true
fsckObjects = true
[url "{url}"]
insteadOf = short:name
"""


def test_a_persons_settings_change_nothing_but_the_way_to_the_remote(project, upstream, home, tmp_path):
    project.add_patches(("Trailing space", {"a.c": text("a", l5="fixed  ")}))
    other = Project(tmp_path / "other", upstream)
    write(other.root, project.files())
    other.configure(git="short:name")
    upstream.commit("Rename", {"a.c": None, "z.c": text("a", l3="upstream")})
    for each in (project, other):
        each.run("sync", "--to", upstream.first, status="passed")
        each.bump()
        commit(each.tree, "Añadir", {"ñ.c": "x \n"}, "--date=2024-01-02T03:04:05+0100")
        each.run("save", status="passed")
        write(
            home,
            {
                "hooks/post-checkout": "#!/bin/sh\nexit 1\n",
                "hooks/reference-transaction": "#!/bin/sh\nexit 1\n",
            },
        )
        for hook in (home / "hooks").iterdir():
            hook.chmod(0o755)
        (home / ".gitconfig").write_text(HOSTILE_SETTINGS.format(home=home, url=upstream.url))
    assert files_in(other.patches) == files_in(project.patches)
    assert files_in(other.tree) == files_in(project.tree)
    assert other.read("z.c") == text("a", l3="upstream", l5="fixed  ")
