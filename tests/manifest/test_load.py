from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drywarp.manifest.load import load_manifest, parse_manifest
from drywarp.system.errors import DrywarpError
from tests.support.saving import SAVED_AS

CASES = Path(__file__).parents[1] / "cases"
REAL = [*sorted(CASES.glob("manifests/*.toml")), CASES / "plan" / "drywarp.toml"]
TARGET = '[target.gfx942]\nbackend = "hip"\narch = ["gfx942"]\n'  # three lines


def parse(text):
    return parse_manifest(text, Path())


@pytest.mark.parametrize("path", REAL, ids=lambda path: path.stem)
def test_real_projects_load(path):
    manifest = parse(path.read_text())
    assert len(manifest.components) >= 1
    assert len(manifest.targets) == path.read_text().count("\n[target.")


def test_a_source_is_chosen_by_target_or_backend():
    manifest = parse((CASES / "manifests" / "pjrt-artifacts.toml").read_text())
    chosen = {name: manifest.source_for(manifest.components["pjrt"], name) for name in manifest.targets}
    assert chosen == {"cpu": "xla", "cuda": "xla-cuda", "rocm": "xla-rocm"}
    assert manifest.sources["xla"].mirror.key == "XLA_COMMIT"


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_files_as_people_save_them(save, tmp_path):
    text = TARGET + '[component.a]\nsteps = [{ run = """\necho café\ntrue""" }]\n'
    (tmp_path / "drywarp.toml").write_bytes(save(text))
    assert load_manifest(tmp_path).components["a"].steps[0].run == "echo café\ntrue"


def test_values_as_people_write_them():
    manifest = parse("""
        target.t = { backend = "HIP", arch = "gfx942; gfx950", env = { PYTHON = 3.10, JOBS = 4 } }
        [component.a]
        paths = "src/**"
        steps = { run = "true", timeout = "1h 30min", expect = "ok" }
        options = { A = true, B = 14, C = ["x", "y"] }
        together = ["A", "B"]
    """)
    target, component = manifest.targets["t"], manifest.components["a"]
    assert (target.backend, target.arch) == ("hip", ("gfx942", "gfx950"))
    assert dict(target.env) == {"PYTHON": "3.10", "JOBS": "4"}
    assert component.paths == ("src/**",)
    assert (component.steps[0].timeout, component.steps[0].expect) == (5400, ("ok",))
    assert dict(component.options) == {"A": "ON", "B": "14", "C": "x;y"}
    assert component.together == (("A", "B"),)


def test_records_are_frozen():
    manifest = parse(TARGET + 'env = { A = "1" }')
    with pytest.raises(AttributeError):
        manifest.targets["gfx942"].arch = ()
    with pytest.raises(TypeError):
        manifest.targets["gfx942"].env["A"] = "2"


FAULTS = {  # text after TARGET, line, part of the message, part of the hint
    "key": ("[component.a]\nartefacts = []", 5, 'a] has an unknown key "artefacts"', '"artifacts"'),
    "table": ("\n[components.a]\n", 5, 'unknown key "components"', '"component"'),
    "key in a list": (
        '[component.a]\nsteps = [\n{ run = "x" },\n# optionz\n{ cmake = { optionz = {} } },\n]',
        8, 'steps[2].cmake has an unknown key "optionz"', '"options"',
    ),
    "key in a repeated table": (
        '[[component.a.steps]]\nrun = "x"\n[[component.a.steps]]\nrun = "y"\ntime-out = 3',
        8, "time-out", '"timeout"',
    ),
    "target": ('[component.a]\ntargets = [\n"gfx942",\n"gfx924",\n]', 7, 'target "gfx924"', '"gfx942"'),
    "component": ('[component.blas]\n[component.b]\nneeds = "blass"', 6, '"blass"', '"blas"'),
    "needed source": ('[source.xla]\ngit = "u"\n[component.a]\nneeds = ["xla"]', 7, '"xla"', "source.xla"),
    "source": ('[source.xla]\ngit = "u"\n[component.a]\nsource = "xl"', 7, 'unknown source "xl"', '"xla"'),
    "source table": (
        '[source.x]\ngit = "u"\n[component.a]\nsource = { cuda = "x" }', 7, 'the target "gfx942"', "backend",
    ),
    "profile": ('[profile.devel]\n[component.a]\nprofiles = ["develop"]', 6, "unknown profile", '"devel"'),
    "lane": ('lanes = ["nighty"]\n[lane.nightly]', 4, 'unknown lane "nighty"', '"nightly"'),
    "check": ('[component.blas]\n[check.c]\ncomponent = "bias"', 6, "unknown component", '"blas"'),
    "row": ('[row.blas]\nsteps = { run = "x" }\n[component.a]\nrow = "blass"', 4, "no component", '"blass"'),
    "cycle": (
        '[component.a]\nneeds = "b"\n[component.b]\nneeds = "c"\n[component.c]\nneeds = "a"',
        5, "a -> b -> c -> a", "remove",
    ),
    "backend": ('[target.b]\nbackend = "cudaa"', 5, 'cannot be "cudaa"', '"cuda"'),
    "missing key": ("\n[target.b]\nenv = {}", 5, 'lacks "backend"', "backend"),
    "type": ("[component.a]\npaths = [3]", 5, "paths[1] must be a string, not the number 3", ""),
    "step type": ('[component.a]\nsteps = ["make"]', 5, 'must be a table, not the string "make"', ""),
    "two kinds": ('[component.a]\nsteps = [{ run = "x", cmake = {} }]', 5, "both run and cmake", "one of"),
    "timeout": ('[component.a]\nsteps = [{ run = "x", timeout = "soon" }]', 5, "number of seconds", ""),
    "folder name": ('[component."../a"]', 4, "not a usable name", "letters"),
    "variable name": ("[component.a-b]\n[component.a_b]", 5, "A_B", "rename"),
    "option name": ('[component.a]\noptions = { -DX = 1 }', 5, "not a variable's name", "no -D"),
    "regex": ('[[explain.rule]]\nname = "n"\ncause = "code"\npattern = "("', 7, "regular expression", ""),
    "syntax": ("[component.a]\npaths = src", 5, "not valid TOML", "paths = src"),
}  # fmt: skip


@pytest.mark.parametrize(("text", "line", "message", "hint"), FAULTS.values(), ids=FAULTS)
def test_a_fault_names_its_line_and_a_way_out(text, line, message, hint):
    with pytest.raises(DrywarpError) as raised:
        parse(TARGET + text)
    assert str(raised.value).startswith(f"drywarp.toml:{line}: ")
    assert message in str(raised.value)
    assert hint in raised.value.hint


@given(st.data())
def test_any_value_in_any_place_loads_or_is_refused_with_a_line(data):
    lines = data.draw(st.sampled_from(REAL[:-1])).read_text().split("\n")
    index = data.draw(st.sampled_from([n for n, line in enumerate(lines) if " = " in line]))
    value = data.draw(
        st.sampled_from(["1", "1.5", "true", '""', "[]", "[[1]]", "{}", "{ a = 1 }", "1999-01-01"])
    )
    lines[index] = f"{lines[index].partition(' = ')[0]} = {value}"
    try:
        verdict = parse("\n".join(lines))
    except DrywarpError as error:
        verdict = str(error)
    assert isinstance(verdict, msgspec.Struct) or verdict.split(":")[1].isdigit()
