"""Real upstreams and projects for the tests. Patches are made, and results checked, by git itself."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

from tests.support.command import EXIT_CODES
from tests.support.inside import main_here

AUTHOR = "Test Author <author@example.com>"


def git(folder, *arguments, stdin=None, check=True):
    """Plain git, which no setting under test reaches."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_EDITOR": "true"}
    settings = ["user.name=Test Author", "user.email=author@example.com", "protocol.file.allow=always"]
    options = [word for setting in [*settings, "maintenance.auto=false"] for word in ("-c", setting)]
    command = ["git", "-C", folder, *options, *arguments]
    done = subprocess.run(command, env=env, input=stdin, capture_output=True, check=False)
    assert done.returncode == 0 or not check, done.stderr.decode()
    return os.fsdecode(done.stdout).strip()


def write(folder, files):
    """None removes a file."""
    for name, data in files.items():
        path = folder / name
        if data is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data if isinstance(data, bytes) else data.encode())


def commit(folder, message, files=None, *options):
    write(folder, files or {})
    git(folder, "add", "--all", "--force")
    said = git(folder, "-c", "core.abbrev=no", "commit", "--allow-empty", "-m", message, *options)
    return re.search("[0-9a-f]{40}", said)[0]


def text(name="line", count=30, **changed):
    """Numbered lines. `l7="x"` replaces the seventh."""
    return "".join(changed.get(f"l{n}", f"{name} {n}") + "\n" for n in range(1, count + 1))


def files_in(folder, leave_out=(".git", ".drywarp")):
    paths = (path for path in folder.rglob("*") if not set(path.relative_to(folder).parts) & set(leave_out))
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths if path.is_file()}


class Upstream:
    def __init__(self, path, files):
        self.path, self.url = path, path.as_uri()
        path.mkdir()
        git(path, "init", "--quiet", "--template=", "--initial-branch=main")
        with (path / ".git/config").open("a") as config:
            config.write("[uploadpack]\nallowFilter = true\n")
        self.first = self.commit("Start", files)

    def git(self, *arguments, **options):
        return git(self.path, *arguments, **options)

    def commit(self, message, files=None):
        return commit(self.path, message, files)

    def noise(self, count=2):
        """Commits that concern no patch."""
        return [self.commit("Noise", {"noise.txt": os.urandom(8).hex()}) for _ in range(count)][-1]

    def patches(self, *steps, options=()):
        """`git format-patch` of (subject, files) steps on the current commit, which stays as it is."""
        self.git("checkout", "--quiet", "--detach")
        for message, files in steps:
            self.commit(message, files(self.path) if callable(files) else files)
        names = self.git("format-patch", "--binary", *options, f"-{len(steps)}").splitlines()
        made = {name: (self.path / name).read_bytes() for name in names}
        write(self.path, dict.fromkeys(names))
        self.git("checkout", "--quiet", "--force", "main")
        return made


class Project:
    def __init__(self, root, upstream):
        self.root, self.upstream = root, upstream
        self.tree, self.patches = root / ".drywarp/sources/up", root / "patches"
        self.patches.mkdir(parents=True)
        self.configure()

    def configure(self, extra="", **settings):
        table = {"git": self.upstream.url, "track": "main", "patches": "patches", **settings}
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in table.items() if value is not None)
        (self.root / "drywarp.toml").write_text(f"[source.up]\n{''.join(lines)}{extra}")

    def add_patches(self, *steps, **options):
        made = self.upstream.patches(*steps, **options)
        write(self.patches, made)
        return list(made)

    def start(self, *steps):
        """Pins the upstream as it is now, with these patches. Returns their names."""
        names = self.add_patches(*steps) if steps else []
        self.run("sync", status="passed")
        return names

    def pin(self, name="up"):
        return tomllib.loads((self.root / "drywarp.lock").read_text())["source"][name]["commit"]

    def files(self):
        return files_in(self.root)

    def read(self, name):
        return (self.tree / name).read_bytes().decode()

    def run(self, *arguments, status):
        """`drywarp source ... --json`."""
        code, output = self.say(*arguments, "--json")
        report = json.loads(output)
        assert report["status"] == status, output
        assert code == EXIT_CODES[status]
        return report

    def say(self, *arguments):
        return main_here(self.root, "source", *arguments)

    def bump(self, *arguments, status="passed"):
        """Each patch's outcome and upstream commit, in order."""
        self.report = self.run("bump", *arguments, status=status)
        return [(patch["outcome"], patch["upstream_commit"]) for patch in self.report["patches"]]

    @property
    def work_tree(self):
        return Path(self.report["work_tree"])


def words(report):
    """All that the findings or the error say."""
    findings = report["findings"]
    details = (
        f"{detail['label']}: {detail['text']}" for finding in findings for detail in finding["details"]
    )
    said = [*(f"{finding['message']}\n{finding['fix']}" for finding in findings), *details]
    return "\n".join(
        [*said, *report.get("error", {}).values(), *report.get("coverage", {}).get("unchecked", [])]
    )


def applied_by_git(upstream, revision, patches, folder):
    """The files that a plain clone holds after `git apply` of each patch."""
    git(upstream.path, "clone", "--quiet", "--no-checkout", ".", folder)
    git(folder, "checkout", "--quiet", revision)
    for patch in patches:
        git(folder, "apply", "--whitespace=nowarn", patch)
    return files_in(folder)
