"""Runs a GitHub workflow here: each job in a fresh folder, with only its declared outputs and artifacts handed on.

It follows GitHub's documentation and knows nothing of drywarp. `uv` and the actions are stand-ins.
"""

import fnmatch
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from pathlib import Path

import yaml

MOST_IN_A_MATRIX = 256
_UV = f"""#!/bin/sh
mkdir -p "$UV_TOOL_BIN_DIR"
printf '#!/bin/sh\\nexec "%s" -m drywarp "$@"\\n' '{sys.executable}' > "$UV_TOOL_BIN_DIR/drywarp"
chmod +x "$UV_TOOL_BIN_DIR/drywarp"
"""
_TOKEN = re.compile(r"'(?:[^']|'')*'|[A-Za-z_][\w.-]*\(?|&&|\|\||!=|!")
_OPERATORS = {"&&": " and ", "||": " or ", "!": " not ", "!=": "!=", "true": "True", "false": "False"}


def evaluate(expression, context):
    def look_up(path):
        value = context
        for key in path.split("."):
            value = value.get(key, "") if isinstance(value, dict) else ""
        return value

    def translate(match):
        token = match[0]
        if token.startswith("'"):
            return repr(token[1:-1].replace("''", "'"))
        return token if token.endswith("(") else _OPERATORS.get(token) or f"look_up({token!r})"

    functions = {
        "always": lambda: True,
        "cancelled": lambda: False,
        "failure": lambda: context["failed"],
        "fromJSON": json.loads,
        "format": str.format,
    }
    return eval(_TOKEN.sub(translate, expression).strip(), {"look_up": look_up, **functions})


def render(value, context):
    def text(result):
        return json.dumps(result) if isinstance(result, bool) else str(result)

    return re.sub(r"\$\{\{(.*?)\}\}", lambda match: text(evaluate(match[1], context)), text(value))


def holds(condition, context, *, otherwise):
    expression = (condition or "true").removeprefix("${{").removesuffix("}}")
    speaks_of_status = re.search(r"\b(always|cancelled|failure)\(", expression)
    return (speaks_of_status or otherwise) and evaluate(expression, context)


@dataclass
class Ran:
    """One job, or one entry of a matrix."""

    job: dict
    result: str = "success"
    log: str = ""
    summary: str = ""
    outputs: dict = field(default_factory=dict)


class Workflow:
    def __init__(self, repo, name, event_name, event, *, programs=None, env=None):
        self.text = (repo.root / ".github/workflows" / name).read_text()
        self.document = yaml.safe_load(self.text)
        assert event_name in self.document[True]  # YAML 1.1's word for "on"
        self.repo, self.env, self.folder = repo, env or {}, repo.root.parent / "runs"
        self.artifacts, self.results, self.ran, self.sarif = {}, {}, {}, None
        self.programs = programs or {}
        self._event, self._count = event, 0
        self._github = {"event_name": event_name, "sha": repo.git("rev-parse", "HEAD"), "token": "token"}
        shutil.rmtree(self.folder, ignore_errors=True)

    def run(self, *jobs, force=None):
        """`force` gives the result of a job that GitHub does not run."""
        graph = {name: job.get("needs", []) for name, job in self.document["jobs"].items()}
        for name in TopologicalSorter(graph).static_order():
            if name in (force or {}):
                self.results[name] = {"result": force[name], "outputs": {}}
            elif name in jobs or not jobs:
                self.results[name] = self._job(name, self.document["jobs"][name])
        return self

    def result(self, job):
        return self.results[job]["result"]

    def entries(self, name):
        job = self.document["jobs"][name]
        context = self._context(job)
        passed = all(each["result"] == "success" for each in context["needs"].values())
        if not holds(job.get("if"), context, otherwise=passed):
            return []
        entries = job.get("strategy", {}).get("matrix", {}).get("include", [{}])
        entries = evaluate(entries[3:-2], context) if isinstance(entries, str) else entries
        assert 1 <= len(entries) <= MOST_IN_A_MATRIX
        return entries

    def _context(self, job):
        needs = {need: self.results[need] for need in job.get("needs", ())}
        return {"github": self._github, "needs": needs, "vars": {"DRYWARP_REQUIREMENT": "drywarp @ git+x"}}

    def _job(self, name, job):
        runs = [self._entry(job, {**self._context(job), "matrix": entry}) for entry in self.entries(name)]
        failed = any(run.result == "failure" for run in runs) and not job.get("continue-on-error")
        result = "failure" if failed else "success" if runs else "skipped"
        return {"result": result, "outputs": runs[-1].outputs if runs else {}}

    def _entry(self, job, context):
        self._count += 1
        home = self.folder / str(self._count)
        for name in ("work", "temp", "tools"):
            (home / name).mkdir(parents=True)
        for name, script in self.programs.items():
            _install(home / "tools" / name, script)
        (home / "event.json").write_text(json.dumps(self._event))
        ran = self.ran[render(job["name"], context)] = Ran(job)
        context |= {"runner": {"temp": str(home / "temp")}, "steps": {}, "failed": False}
        for step in job.get("steps", ()):
            if holds(step.get("if"), context, otherwise=not context["failed"]):
                inputs = {key: render(value, context) for key, value in step.get("with", {}).items()}
                passed = (
                    self._action(step["uses"], inputs, home)
                    if "uses" in step
                    else self._script(step, context, home, ran)
                )
                context["steps"].setdefault(step.get("id"), {})["outcome"] = (
                    "success" if passed else "failure"
                )
                context["failed"] |= not passed and not step.get("continue-on-error")
        ran.result = "failure" if context["failed"] else "success"
        ran.outputs = {name: render(value, context) for name, value in job.get("outputs", {}).items()}
        return ran

    def _script(self, step, context, home, ran):
        files = {
            name: home / name
            for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_PATH", "GITHUB_ENV")
        }
        for name, file in files.items():
            file.write_text(file.read_text() if name == "GITHUB_PATH" and file.exists() else "")
        declared = {**self.document.get("env", {}), **step.get("env", {})}
        env = {
            **{
                name: value for name, value in os.environ.items() if name.startswith(("NUMBA", "ZIG", "HOME"))
            },
            **self.env,
            **{name: str(file) for name, file in files.items()},
            "PATH": ":".join([*files["GITHUB_PATH"].read_text().split(), str(home / "tools"), os.defpath]),
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": self._github["event_name"],
            "GITHUB_EVENT_PATH": str(home / "event.json"),
            "GITHUB_REF_NAME": "main",
            "GITHUB_SHA": self._github["sha"],
            "GITHUB_WORKSPACE": str(home / "work"),
            "RUNNER_TEMP": str(home / "temp"),
            **{name: render(value, context) for name, value in declared.items()},
        }
        assert self.document["defaults"]["run"]["shell"] == "bash"
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", render(step["run"], context)],
            cwd=home / "work" / step.get("working-directory", "."),
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert "Traceback (most recent call last)" not in done.stdout, done.stdout
        ran.log += done.stdout
        ran.summary += files["GITHUB_STEP_SUMMARY"].read_text()
        pairs = [line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines()]
        assert len(dict(pairs)) == len(pairs)
        context["steps"][step.get("id")] = {"outputs": dict(pairs)}
        return not done.returncode

    def _action(self, uses, inputs, home):
        work = home / "work"
        match uses.partition("@")[0]:
            case "actions/checkout":
                depth = [] if inputs.get("fetch-depth") == "0" else ["--depth=1"]
                self.repo.git("clone", "-q", *depth, self.repo.root.as_uri(), work)
            case "astral-sh/setup-uv":
                _install(home / "tools" / "uv", _UV)
            case "actions/upload-artifact":
                return self._upload(inputs, work)
            case "actions/download-artifact":
                names = fnmatch.filter(self.artifacts, inputs.get("pattern") or inputs["name"])
                assert "name" in inputs or inputs["merge-multiple"] == "true"
                for name, data in (pair for each in names for pair in self.artifacts[each].items()):
                    (work / inputs["path"] / name).parent.mkdir(parents=True, exist_ok=True)
                    (work / inputs["path"] / name).write_bytes(data)
                return bool(names) or "pattern" in inputs
            case "github/codeql-action/upload-sarif":
                self.sarif = json.loads(Path(inputs["sarif_file"]).read_text())
            case other:
                assert other == "actions/cache"
        return True

    def _upload(self, inputs, work):
        """Like the real one, it keeps neither modes nor links."""
        assert not re.search(r'[":<>|*?\r\n\\/]', inputs["name"])
        assert inputs["name"] not in self.artifacts or inputs["overwrite"] == "true"
        files = {}
        for path in (work / line for line in inputs["path"].splitlines()):
            top = path if path.is_dir() else path.parent
            found = path.rglob("*") if path.is_dir() else [path]
            files |= {str(file.relative_to(top)): file.read_bytes() for file in found if file.is_file()}
        if files:
            self.artifacts[inputs["name"]] = files
        return bool(files) or inputs.get("if-no-files-found") != "error"


def commands_in(log):
    """The workflow commands that a runner would obey, as (name, properties, message)."""
    found = []
    for line in re.split("[\r\n]", log):
        if match := re.match(r"\s*::([\w-]+) ?(.*?)::(.*)", line) or re.search(
            r"##\[([\w-]+) ?(.*?)\](.*)", line
        ):
            pairs = (pair.partition("=") for pair in match[2].split(",") if pair)
            found.append(
                (match[1], {key: _unescaped(value) for key, _, value in pairs}, _unescaped(match[3]))
            )
    return found


def _unescaped(text):
    return re.sub("%(0A|0D|3A|2C|25)", lambda match: chr(int(match[1], 16)), text)


def _install(path, script):
    path.write_text(script)
    path.chmod(0o755)
