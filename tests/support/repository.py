"""A git repository to make changes in, and commands run in it without the cost of a new Python."""

import contextlib
import json
import os
import subprocess
import textwrap
from importlib import import_module

from click.testing import CliRunner

from tests.support.command import EXIT_CODES

IDENTITY = ("-c", "user.name=Test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false")
HOSTILE = (
    "a\"b'c $(touch pwned) `touch pwned` ${{ secrets.X }} | <b>@all ##[error]x\n::error::forged\nbuild=[]"
)


class Repository:
    def __init__(self, root, files=None):
        self.root = root
        if files is not None:
            root.mkdir(parents=True, exist_ok=True)
            self.git("init", "-q", "-b", "main", "--template=")
            self.commit(files)

    def git(self, *arguments):
        command = ["git", *IDENTITY, *map(str, arguments)]
        return os.fsdecode(subprocess.check_output(command, cwd=self.root)).strip()

    def write(self, files):
        """None removes a file."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def branch(self, files=None, name="topic"):
        self.git("switch", "-q", "-C", name, "main")
        return self.commit(files)

    def event(self, payload):
        path = self.root.parent / "event.json"
        path.write_text(json.dumps(payload))
        return path

    def run(self, name, *arguments, env=None):
        """Errors come as exceptions."""
        command = import_module(f"drywarp.cli.{name}").command
        with contextlib.chdir(self.root):
            return CliRunner().invoke(
                command, list(map(str, arguments)), env=env, standalone_mode=False, catch_exceptions=False
            )

    def json(self, *arguments, env=None):
        done = self.run(*arguments, "--json", env=env)
        report = json.loads(done.stdout)
        assert done.return_value == EXIT_CODES[report["status"]]
        return report

    def plan(self, *arguments):
        return self.json("plan", *arguments)


def listed(plan, key):
    """The components or the checks of all jobs."""
    return {name for job in plan["jobs"] for name in job[key]}


def job_ids(plan):
    return {job["id"] for job in plan["jobs"]}


def pull_request(base, head, *, branch="topic", labels=(), **fields):
    return {
        "pull_request": {
            "number": 7,
            "base": {"sha": base, "ref": "main"},
            "head": {"sha": head, "ref": branch},
            "labels": [{"name": name} for name in labels],
            **fields,
        }
    }
