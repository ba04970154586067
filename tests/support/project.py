"""A small project in a folder, for tests of `check` and `package`."""

import subprocess
import textwrap
from pathlib import Path

from tests.support.command import drywarp_json

CPU = '[target.cpu]\nbackend = "cpu"\n'


class Project:
    def __init__(self, folder, manifest, files=None):
        self.root = folder / "project"
        self.journal = folder / "journal"  # outside the project, so that writing to it changes no source
        self.env = {
            "JOURNAL": str(self.journal),
            "XDG_CACHE_HOME": str(folder / "cache"),
            "CCACHE_DIR": str(folder / "ccache"),
        }
        self.write({"drywarp.toml": manifest, **(files or {})})

    def write(self, files):
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text).lstrip("\n"))
            if text.startswith("#!"):
                path.chmod(0o755)

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))

    def check(self, *arguments, command="check", **env):
        return Report(drywarp_json(command, *arguments, cwd=self.root, env={**self.env, **env}))

    def take_journal(self):
        """The words that steps have written to $JOURNAL since the last call."""
        words = self.journal.read_text().split() if self.journal.exists() else []
        self.journal.unlink(missing_ok=True)
        return words

    def out(self, path):
        return self.root / ".drywarp" / "out" / path


class Report(dict):
    @property
    def status(self):
        return self["status"]

    @property
    def jobs(self):
        return {job["id"]: job["status"] for job in self["jobs"]}

    @property
    def reasons(self):
        """Why each build ran. Those that did not are left out."""
        return {each["name"]: each["reason"] for job in self["jobs"] for each in job["builds"] if each["ran"]}

    @property
    def unchecked(self):
        return "\n".join(self["coverage"]["unchecked"])

    @property
    def excused(self):
        return "\n".join(self["coverage"]["excused"])

    def of_kind(self, kind):
        return [finding for finding in self["findings"] if finding["kind"] == kind]

    def only(self, kind):
        assert [finding["kind"] for finding in self["findings"]] == [kind]
        return self["findings"][0]


def details(finding):
    return {detail["label"]: detail["text"] for detail in finding["details"]}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def commit_all(folder):
    """Makes the folder a repository if it is none, and returns the new commit."""
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Change"]):
        subprocess.run([*git, *arguments], cwd=folder, check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], cwd=folder, text=True).strip()
