"""A whole check where every path has spaces and accents, and the locale knows none."""

import json
from pathlib import Path

from tests.support.command import drywarp_json
from tests.support.project import Project, commit_all
from tests.support.saving import SAVED_AS
from tests.support.tools import tool

RACE = Path(__file__).parents[1] / "cases/races/load-use.race.s"
MANIFEST = """
target.amd = { backend = "HIP", arch = "GFX942:XNACK-" }
[source.up]
git = "../l'amont é"
patches = "mes rustines"
mirror = { file = "épingles à moi.env", key = "UP" }
[component.k]
source = "up"
artifacts = "très bien/*.s"
steps = [
  { cmake.source = "ça va" },
  { launch = { file = "très bien/*.s", kernel = "k", grid = 1, block = 64, args = ["i32[64]=zeros", "i32[64]"] } },
]
"""
LISTS = 'cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\ninstall(FILES "noyau é.s" DESTINATION "très bien")\n'
PATCH = "--- /dev/null\n+++ b/ça va/CMakeLists.txt\t\n@@ -0,0 +1,3 @@\n" + "".join(
    f"+{line}" for line in LISTS.splitlines(keepends=True)
)


def test_spaces_and_accents_everywhere(tmp_path):
    tool("cmake")
    place = tmp_path / "Zoë & fils"
    project = Project(
        place, "", {"../l'amont é/ça va/noyau é.s": RACE.read_text(), "mes rustines/1 é.patch": PATCH}
    )
    (project.root / "drywarp.toml").write_bytes(SAVED_AS["latin-1"](MANIFEST))
    commit_all(place / "l'amont é")
    env = {"HOME": str(place), "TMPDIR": str(place), "XDG_CACHE_HOME": str(place / "à jeter"), "LC_ALL": "C"}
    report = drywarp_json("check", "--sarif", "rapport é.sarif", cwd=project.root, env=env)
    [finding] = report["findings"]
    assert (finding["kind"], finding["artifact"]) == (
        "register-hazard",
        ".drywarp/out/amd/k/très bien/noyau é.s",
    )
    assert (report["coverage"]["launches"], report["coverage"]["unchecked"]) == (1, [])
    assert json.loads((project.root / "rapport é.sarif").read_text())["runs"][0]["results"]
    again = drywarp_json("check", cwd=project.root, env=env)
    assert (again["findings"], again["jobs"][0]["builds"][0]["reused"]) == (report["findings"], True)


def test_a_locale_that_cannot_spell_a_path_is_named(tmp_path):
    project = Project(tmp_path, '[source.up]\ngit = "up"\npatches = "rustines é"\n')
    report = project.check("sync", command="source", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert "ascii, cannot spell" in report["error"]["message"]
