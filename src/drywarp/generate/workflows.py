"""Every file under .github that follows from the manifest."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Final

import yaml
from msgspec.structs import replace

from drywarp.generate.files import is_generated
from drywarp.generate.lanes import lane_workflow
from drywarp.generate.pins import (
    FROM_VARIABLE,
    PRE_COMMIT,
    VARIABLE,
    action_pins,
    installed_requirement,
    is_exact,
)
from drywarp.generate.steps import Kit
from drywarp.generate.yaml_text import Yaml, yaml_text
from drywarp.manifest.ci import PolicyRule
from drywarp.manifest.records import Manifest
from drywarp.system.errors import DrywarpError
from drywarp.system.files import read_text

WORKFLOWS: Final = Path(".github/workflows")
ACTIONLINT: Final = Path(".github/actionlint.yaml")
_HOSTED: Final = re.compile(
    r"(ubuntu|windows|macos)-(latest|[\d.]+)(-arm)?|self-hosted|linux|x64|arm|arm64", re.I
)
_EDITS: Final = ("edited", "labeled", "unlabeled", "ready_for_review", "converted_to_draft")


def make_kit(manifest: Manifest, top: Path, *, checking: bool) -> Kit:
    folder = os.path.relpath(manifest.root, top)
    if "${{" in folder or not folder.isprintable():
        raise DrywarpError(f"a workflow cannot name the folder {folder!r}", hint="rename it")
    kit = Kit(manifest=manifest, pins=action_pins(manifest), requirement="", folder=folder)
    # Another way of installing drywarp makes no workflow stale.
    kept = next(filter(None, map(_requirement_in, own_workflows(kit, top))), None)
    installed = installed_requirement()
    requirement = manifest.ci.drywarp or ((kept or installed) if checking else (installed or kept))
    return replace(kit, requirement=requirement or FROM_VARIABLE)


def own_workflows(kit: Kit, top: Path) -> Iterator[Path]:
    """Not those of a manifest in another folder, nor a copy that someone made under another name."""
    for path in sorted((top / WORKFLOWS).glob("*.yml")):
        if is_generated(path) and f"# {path.name}: " in read_text(path) and _folders_in(path) <= {kit.folder}:
            yield path


def workflow_files(kit: Kit, top: Path) -> dict[Path, str]:
    manifest = kit.manifest
    workflows = list(filter(None, (lane_workflow(kit, name) for name in manifest.lanes or [None])))
    if manifest.policy:
        if "policy" in manifest.lanes:
            message = "[lane.policy] would share its workflow's name with [policy]"
            raise manifest.document.error(("lane", "policy"), message, hint="rename the lane")
        workflows.append(_policy_workflow(kit))
    by_name = {f"{each['name']}.yml": each for each in workflows}
    files = {top / WORKFLOWS / name: yaml_text(name, each) for name, each in by_name.items()}
    if (labels := _own_labels(manifest)) and _may_write_labels(kit, top):
        files[top / ACTIONLINT] = yaml_text(ACTIONLINT.name, {"self-hosted-runner": {"labels": labels}})
    return files


def _own_labels(manifest: Manifest) -> list[str]:
    labels = {*manifest.ci.runner, *(label for each in manifest.targets.values() for label in each.runner)}
    labels |= {label for each in manifest.checks.values() for label in each.runner}
    return sorted(label for label in labels if not _HOSTED.fullmatch(label))


def workflow_warnings(kit: Kit, top: Path) -> Iterator[tuple[str, str]]:
    """Each with its fix."""
    manifest, pin = kit.manifest, 'set drywarp = "drywarp @ git+URL@COMMIT" under [ci]'
    if kit.requirement == FROM_VARIABLE:
        yield (
            "the workflows do not say which drywarp to install",
            f"{pin}, or the repository variable {VARIABLE}",
        )
    elif not is_exact(kit.requirement):
        yield f'"{kit.requirement}" is no exact revision, so CI can change by itself', pin
    setups = [manifest.ci.setup, *(each.setup for each in manifest.targets.values())]
    called = [
        *setups,
        *(each.setup for each in manifest.checks.values()),
        *(each.then for each in manifest.lanes.values()),
    ]
    for path in dict.fromkeys(called):
        if path and path.startswith("./") and not (top / path).exists():
            yield f"the workflows call {path}, which does not exist", "create it, or mend the manifest"
    if not _may_write_labels(kit, top):
        listed = "".join(read_text(path) for path in (top / ".github").glob("actionlint.y*ml"))
        if missing := [label for label in _own_labels(manifest) if label not in listed]:
            yield (
                f"actionlint does not know the runner labels {', '.join(missing)}",
                f"list them in {ACTIONLINT}",
            )


def _may_write_labels(kit: Kit, top: Path) -> bool:
    return kit.folder == "." and all(map(is_generated, (top / ".github").glob("actionlint.y*ml")))


def _policy_workflow(kit: Kit) -> Yaml:
    """Apart from the lanes, so that a new description starts no build."""
    policy = kit.manifest.policy
    hooks = policy and PolicyRule.PRE_COMMIT not in policy.off
    install = f"""\
if [ -e "$GITHUB_WORKSPACE/.pre-commit-config.yaml" ]; then
  UV_TOOL_DIR="$RUNNER_TEMP/tools" UV_TOOL_BIN_DIR="$RUNNER_TEMP/bin" uv tool install {PRE_COMMIT}
fi
"""
    job = {
        "name": kit.file_stem("policy"),
        "if": "${{ github.event_name == 'pull_request' }}",  # in a merge queue, the skip counts as a pass
        **kit.job(kit.plain_machine, quick=True),
        "steps": [
            *kit.start(kit.plain_machine, history=True),
            kit.run("Install pre-commit", install) if hooks else None,
            kit.run("Check the pull request", "drywarp policy"),
        ],
    }
    triggers = {"pull_request": {"types": ["opened", "synchronize", "reopened", *_EDITS]}, "merge_group": {}}
    return kit.workflow("policy", triggers, {"policy": job})


def _parsed(path: Path) -> Yaml:
    try:
        document = yaml.load(read_text(path), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError:
        return {}
    return document if isinstance(document, dict) else {}


def _requirement_in(path: Path) -> str | None:
    env = _parsed(path).get("env")
    found = env.get(VARIABLE) if isinstance(env, dict) else None
    return found if isinstance(found, str) else None


def _folders_in(path: Path) -> set[str]:
    scalars = re.findall(r"working-directory: ([^\r\n]*)", read_text(path))
    return {each[1:-1].replace("''", "'") if each.startswith("'") else each for each in scalars} or {"."}
