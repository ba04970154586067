"""What an earlier drywarp left in `.drywarp/` still counts."""

import json

from tests.support.project import CPU, Project, commit_all

MANIFEST = f"""{CPU}
[source.up]
git = "../up"
[component.inside]
source = "up"
steps.run = "echo $RANDOM$RANDOM > made.out"
[component.beside]
steps.run = "echo $RANDOM$RANDOM > made.out"
"""


def test_what_steps_left_in_a_tree_is_still_no_source(tmp_path):
    project = Project(tmp_path, MANIFEST, {"../up/kernel.hip": ""})
    commit_all(tmp_path / "up")
    assert project.check().status == "passed"

    index, note = (project.root / ".drywarp/cache" / name for name in ("files.json", "sources/up.json"))
    files, tree = json.loads(index.read_text()), json.loads(note.read_text())
    content = {"digests": files["digests"], "by_products": files["by_products"]}
    index.write_text(json.dumps({"version": 1, "content": content}))
    note.write_text(json.dumps({"version": 1, "content": [tree["left"], tree["found"]]}))
    report = project.check()
    assert (report.status, report.reasons) == ("passed", {})
