"""docs/limits.md states the limits that the code holds."""

import re
from pathlib import Path

from drywarp.binary import archives, bundle, find, region
from drywarp.build.output import log
from drywarp.build.surroundings import DEFAULT_TIMEOUT
from drywarp.build.variables import LONGEST_EXPANSION
from drywarp.explain.files import MOST_UNPACKED
from drywarp.manifest import document
from drywarp.system import expansion, files, process
from drywarp.toolchain import assembler
from tests.support.project import CPU, Project

PAGE = Path(__file__).parents[2] / "docs/limits.md"
UNITS = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "hours": 3600, "minutes": 60}
LIMITS = {
    "All that one file unpacks to": [expansion.FREE_EXPANSION, expansion.EXPANSION_RATIO],
    "What a member counts as towards that": [expansion.COST_OF_A_MEMBER, expansion.COST_OF_A_NESTED_MEMBER],
    "Archives within archives": [find.DEEPEST],
    "One member of a wheel or zip file": [archives.LARGEST_MEMBER],
    "One code object, cubin or source text": [region.LARGEST_READ],
    "Entries in one offload bundle": [bundle.MOST_ENTRIES],
    "A gzipped or zipped log, unpacked": [MOST_UNPACKED],
    "A manifest or a lock": [document.LARGEST_DOCUMENT],
    "Tables and lists within one another there": [document.DEEPEST_NESTING],
    "A baseline, timings, series, patch or pin file": [files.LARGEST_TEXT],
    "What `${NAME}` adds to one string of a manifest": [LONGEST_EXPANSION],
    "Assembling one file": [assembler._TIME_LIMIT],
    "One step with no `timeout`": [DEFAULT_TIMEOUT],
    "Output of one command": [process.MOST_OUTPUT],
    "The log of one command": [log.HEAD_BYTES, log.TAIL_BYTES],
}


def test_the_table_holds_the_constants():
    section = PAGE.read_text().partition("## Size, nesting and expansion")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (.*?) \| (.*?) \|", section, re.MULTILINE)[1:]
    figure = rf"(\d[\d,]*) ?({'|'.join(filter(None, UNITS))}|)"
    stated = {
        name: [int(number.replace(",", "")) * UNITS[unit] for number, unit in re.findall(figure, limit)]
        for name, limit in rows
    }
    assert stated == LIMITS


def test_variables_that_repeat_one_another_are_refused(tmp_path):
    chain = "".join(f'V{n + 1} = "' + f"${{V{n}}}" * 10 + '"\n' for n in range(7))
    manifest = f'{CPU}[component.a]\nsteps.run = "true"\n[component.a.env]\nV0 = "ha"\n{chain}'
    assert "${V5} makes a string grow" in Project(tmp_path, manifest).check()["error"]["message"]
