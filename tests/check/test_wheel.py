"""The wheel driver, and the three-stage example at both of its tiers."""

import json
import shutil
import subprocess
import tarfile
from pathlib import Path

from tests.support.project import CPU, Project
from tests.support.tools import tool

EXAMPLE = Path(__file__).parents[2] / "examples" / "three-stage"
BACKEND = """
    import zipfile

    def build_wheel(folder, *_, **__):
        print("building with the tiny backend")
        with zipfile.ZipFile(f"{folder}/tiny-1-py3-none-any.whl", "w") as wheel:
            wheel.writestr("tiny.py", "print('tiny is here')")
            wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: tiny\\nVersion: 1\\n")
            wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
            wheel.writestr("tiny-1.dist-info/RECORD", "")
        return "tiny-1-py3-none-any.whl"
"""


def test_an_isolated_wheel_gets_an_environment_that_its_checks_share(tmp_path):
    project = Project(
        tmp_path,
        f"""{CPU}
        [component.a]
        steps = {{ wheel = {{}}, expect = "the tiny backend" }}
        artifacts = "*.whl"
        [check.imports]
        component = "a"
        steps = {{ run = "python -c 'import tiny'; ! python -c 'import msgspec'", expect = "tiny is here" }}
        """,
        {
            "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]',
            "backend.py": BACKEND,
        },
    )
    assert project.check().jobs == {"a/cpu": "passed", "check:imports/cpu": "passed"}


def test_the_three_stage_example(tmp_path):
    tool("cmake")
    project = Project(tmp_path, "")
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".drywarp"))
    subprocess.run([project.root / "make-upstream.sh"], check=True)
    report = project.check(command="package")
    assert (report["findings"], report.status, len(report.jobs)) == ([], "passed", 3)
    assert sorted(path.name for path in (project.root / "python").iterdir()) == sorted(
        path.name for path in (EXAMPLE / "python").iterdir()
    )
    with tarfile.open(project.root / report["packages"][0]["path"]) as archive:
        record = json.load(archive.extractfile("cpu/drywarp-record.json"))
        assert not [name for name in archive.getnames() if "/env/" in name]
    pip = [project.out("cpu/tinydnn/env/bin/pip"), "list", "--local", "--disable-pip-version-check"]
    assert subprocess.check_output(pip, text=True).split()[4::2] == ["tinydnn"]
    assert record["sources"][0]["commit"] in (EXAMPLE / "drywarp.lock").read_text()
    assert list(record["sources"][0]["patches"]) == ["0001-Reduce-with-fastsum.patch"]

    project.edit("drywarp.toml", 'COMPENSATED = "ON"', 'COMPENSATED = "OFF"')
    report = project.check()
    assert report.only("step-failed")["message"].endswith('lacks "fastsum: compensated"')
    assert report.reasons["fastsum on cpu"] == "options changed: FASTSUM_COMPENSATED"

    project.edit("patches/0001-Reduce-with-fastsum.patch", "PRIVATE USE_FASTSUM", "PRIVATE NOTHING")
    project.edit("patches/0001-Reduce-with-fastsum.patch", "PRIVATE fastsum", "PRIVATE m")
    report = project.check()
    assert report.only("missing-library")["message"].startswith("fastsum is not linked")
    assert report.jobs == {"fastsum/cpu": "passed", "dnn/cpu": "failed", "tinydnn/cpu": "incomplete"}
