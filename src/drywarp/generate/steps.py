"""The steps that the jobs of a workflow share. A value reaches a script only through `env`."""

import math
import posixpath
import re
from typing import Final

import msgspec

from drywarp.generate.pins import VARIABLE
from drywarp.generate.yaml_text import Yaml
from drywarp.manifest.records import Backend, Manifest
from drywarp.plan.matrices import Machine

TEMP: Final = "${{ runner.temp }}"
READ: Final = {"contents": "read"}
UNLESS_CANCELLED: Final = "${{ !cancelled() }}"
_QUICK_MINUTES: Final = 30
_DEVICES: Final = {
    Backend.CUDA: "--gpus all",
    Backend.HIP: "--device /dev/kfd --device /dev/dri --group-add video",
    Backend.SYCL: "--device /dev/dri",
}

_INSTALL_GIT: Final = """\
if ! command -v git > /dev/null; then
  if command -v apt-get > /dev/null; then
    apt-get update --quiet
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends git ca-certificates
  else
    dnf install --assumeyes git
  fi
fi
git config --global --add safe.directory "$GITHUB_WORKSPACE"
"""
_INSTALL: Final = f"""\
: "${{{VARIABLE}:?set drywarp under [ci] in drywarp.toml, or the repository variable {VARIABLE}}}"
export UV_TOOL_DIR="$RUNNER_TEMP/tools" UV_TOOL_BIN_DIR="$RUNNER_TEMP/bin"
uv tool install --python "$DRYWARP_PYTHON_VERSION" "${VARIABLE}"
echo "$UV_TOOL_BIN_DIR" >> "$GITHUB_PATH"
"""
_HTTPS_FOR_SSH: Final = """\
if [ -z "${SSH_AUTH_SOCK:-}${GIT_SSH_COMMAND:-}" ] && ! compgen -G "$HOME/.ssh/id_*" > /dev/null; then
  {
    echo "GIT_CONFIG_COUNT=2"
    echo "GIT_CONFIG_KEY_0=url.https://github.com/.insteadOf"
    echo "GIT_CONFIG_VALUE_0=git@github.com:"
    echo "GIT_CONFIG_KEY_1=url.https://github.com/.insteadOf"
    echo "GIT_CONFIG_VALUE_1=ssh://git@github.com/"
  } >> "$GITHUB_ENV"
fi
"""


class Kit(msgspec.Struct, frozen=True, kw_only=True):
    """What every workflow of one project is made from."""

    manifest: Manifest
    pins: dict[str, str]
    requirement: str
    folder: str  # the manifest's, from the top of the repository

    @property
    def plain_machine(self) -> Machine:
        return Machine(runner=self.manifest.ci.runner)

    def file_stem(self, name: str) -> str:
        """With the folder, so that two manifests in one repository do not share a file."""
        return "-".join([self.manifest.ci.prefix, *re.findall(r"[\w.+-]+", self.folder.strip(".")), name])

    def workflow(self, name: str, triggers: Yaml, jobs: Yaml) -> Yaml:
        return {
            "name": self.file_stem(name),
            "on": triggers,
            "permissions": {},
            # A push is compared only with the one before it, so no push may cancel or replace another.
            "concurrency": {
                "group": self.file_stem(name) + "-${{ github.event.pull_request.number || github.run_id }}",
                "cancel-in-progress": True,
            },
            "env": {VARIABLE: self.requirement, "DRYWARP_PYTHON_VERSION": self.manifest.ci.python},
            "defaults": {"run": {"shell": "bash"}},
            "jobs": jobs,
        }

    def job(self, machine: Machine, *, quick: bool = False) -> Yaml:
        options = _DEVICES.get(machine.gpu) if machine.gpu else None
        return {
            "runs-on": machine.runner[0] if len(machine.runner) == 1 else list(machine.runner),
            "container": {"image": machine.container, "options": options} if machine.container else None,
            "timeout-minutes": _QUICK_MINUTES if quick else math.ceil(self.manifest.ci.timeout / 60),
            "permissions": READ,
        }

    def start(self, machine: Machine, *, history: bool = False, sources: bool = False) -> list[Yaml | None]:
        """From an empty runner to one with the repository and drywarp."""
        by_ssh = any(
            re.match(r"(ssh://)?git@github\.com[:/]", each.git) for each in self.manifest.sources.values()
        )
        return [
            {"name": "Install git", "run": _INSTALL_GIT} if machine.container else None,
            self.checkout(history=history),
            {"name": "Set up", "uses": machine.setup, "env": secrets(machine.secrets)}
            if machine.setup
            else None,
            {"uses": self.pins["setup-uv"], "with": {"enable-cache": False}},
            self.run("Install drywarp", _INSTALL),
            {"name": "Fetch by HTTPS if there is no SSH key", "run": _HTTPS_FOR_SSH}
            if sources and by_ssh
            else None,
        ]

    def checkout(self, *, history: bool = False) -> Yaml:
        inputs: Yaml = {"persist-credentials": False, "fetch-depth": 0 if history else None}
        inputs["submodules"] = "recursive" if self.manifest.ci.submodules else None
        return {"uses": self.pins["checkout"], "with": inputs}

    def run(
        self,
        name: str,
        script: str,
        env: Yaml | None = None,
        *,
        when: str | None = None,
        named: str | None = None,
    ) -> Yaml:
        folder = None if self.folder == "." else self.folder
        return {
            "name": name,
            "id": named,
            "if": when,
            "working-directory": folder,
            "env": env or None,
            "run": script,
        }

    def upload(self, name: str, *paths: str, when: str | None = None, inputs: Yaml | None = None) -> Yaml:
        fixed = {"name": name, "path": "\n".join(paths), "overwrite": True}  # as a job that is run again must
        return {"if": when, "uses": self.pins["upload-artifact"], "with": {**fixed, **(inputs or {})}}

    def download(self, inputs: Yaml, *, when: str | None = None, env: Yaml | None = None) -> Yaml:
        return {"if": when, "uses": self.pins["download-artifact"], "env": env, "with": inputs}

    def in_project(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, path)) if not path.startswith("~") else path


def secrets(names: tuple[str, ...]) -> Yaml | None:
    return {name: f"${{{{ secrets.{name} }}}}" for name in names} or None
