import json
import subprocess
import tarfile

from tests.support.project import Project

MANIFEST = """
    target.good = { backend = "cpu", env.CODE = 0 }
    target.bad = { backend = "cpu", env.CODE = "${BAD_CODE}" }
    component.lib.steps.run = '''
      umask $MASK; cd $DRYWARP_OUT; mkdir lib
      for name in $ORDER; do echo $name > lib/$name; done
      chmod +x lib/a; ln -s a lib/link; touch 'odd\\name'
    '''
    check.tests = { component = "lib", steps.run = "exit $CODE" }
"""


def packed(folder, **env):
    project = Project(folder, MANIFEST)
    env = {"MASK": "022", "ORDER": "a b", "BAD_CODE": "0", **env}
    return project, project.check("--out", "dist", command="package", **env)


def test_archives_are_the_same_wherever_and_whenever_they_are_made(tmp_path):
    one, _ = packed(tmp_path / "one")
    other, _ = packed(tmp_path / "another", MASK="077", ORDER="b a")
    for name in ("good.tar.gz", "bad.tar.gz", "SHA256SUMS"):
        assert (one.root / "dist" / name).read_bytes() == (other.root / "dist" / name).read_bytes()
    assert packed(tmp_path / "one")[1].reasons == {}


def test_checksums_hold_and_the_record_lists_what_ran(tmp_path):
    dist = packed(tmp_path)[0].root / "dist"
    subprocess.run(
        "sha256sum -c SHA256SUMS && tar xf good.tar.gz && cd good && sha256sum -c SHA256SUMS",
        shell=True,
        cwd=dist,
        check=True,
    )
    with tarfile.open(dist / "good.tar.gz") as archive:
        members = {each.name: (each.mode, each.linkname) for each in archive if "/lib/lib/" in each.name}
    assert members == {
        "good/lib/lib/a": (0o755, ""),
        "good/lib/lib/b": (0o644, ""),
        "good/lib/lib/link": (0o777, "a"),
    }
    record = json.loads((dist / "good/drywarp-record.json").read_text())
    assert [(each["name"], each["status"]) for each in record["checks"]] == [
        ("check tests on good", "passed"),
        ("lib on good", "passed"),
    ]
    assert record["toolchain"]["cc"] in subprocess.check_output(["cc", "--version"], text=True)


def test_a_target_that_fails_is_not_packed_and_loses_its_old_archive(tmp_path):
    packed(tmp_path)
    project, report = packed(tmp_path, BAD_CODE="1")
    assert (report.status, [each["target"] for each in report["packages"]]) == ("failed", ["good"])
    assert sorted(path.name for path in (project.root / "dist").iterdir()) == ["SHA256SUMS", "good.tar.gz"]
    assert "bad" not in (project.root / "dist/SHA256SUMS").read_text().split()[-1]
