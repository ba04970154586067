"""The exact revisions that workflows use: of actions, and of drywarp itself."""

import json
import re
from importlib.metadata import PackageNotFoundError, distribution
from typing import Final

from drywarp.manifest.records import Manifest
from drywarp.system.errors import did_you_mean

ACTIONS: Final = {
    "checkout": "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1",
    "cache": "actions/cache@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0",
    "upload-artifact": "actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2",
    "download-artifact": "actions/download-artifact@9000827ccba6bdab643e8b6fd33ac0654aef8333 # v8.0.2",
    "setup-uv": "astral-sh/setup-uv@1db35dd8eee11c5894872e0b383ae6c406cf738d # v10.4.0",
    "upload-sarif": "github/codeql-action/upload-sarif@f443b600d91635bebf5b0d9ebc620189c0d6fba5 # v4.30.8",
}
PRE_COMMIT: Final = "pre-commit==4.7.0"
VARIABLE: Final = "DRYWARP_REQUIREMENT"
FROM_VARIABLE: Final = "${{ vars.DRYWARP_REQUIREMENT }}"
_OVERRIDE: Final = re.compile(r"(?:([\w.-]+/[\w./-]+)@)?([0-9a-f]{40})(?:\s+#\s*([\w.+-]+))?")
_EXACT: Final = re.compile(r"@[0-9a-f]{40}\b|/[0-9a-f]{40}\.|#sha256=|==[\w.+]+$|^\.\.?(?:[/\[]|$)")


def action_pins(manifest: Manifest) -> dict[str, str]:
    pins = dict(ACTIONS)
    by_name = {
        **{pin.partition("@")[0]: name for name, pin in ACTIONS.items()},
        **{name: name for name in ACTIONS},
    }
    for key, text in manifest.ci.actions.items():
        where = ("ci", "actions", key)
        if key not in by_name:
            message = f'[ci] actions names "{key}", which no workflow uses'
            raise manifest.document.error(where, message, hint=did_you_mean(key, ACTIONS))
        if not (found := _OVERRIDE.fullmatch(text.strip())):
            hint = 'a tag can move: write "OWNER/REPO@COMMIT", or just the commit, with all 40 digits'
            raise manifest.document.error(
                where, f'[ci] actions.{key} is no exact revision: "{text}"', hint=hint
            )
        action = found[1] or ACTIONS[by_name[key]].partition("@")[0]
        pins[by_name[key]] = f"{action}@{found[2]}" + (f" # {found[3]}" if found[3] else "")
    return pins


def is_exact(requirement: str) -> bool:
    return _EXACT.search(requirement.strip()) is not None


def installed_requirement() -> str | None:
    """The commit that this drywarp was installed from, if a runner could reach it too."""
    try:
        origin = json.loads(distribution("drywarp").read_text("direct_url.json") or "{}")
    except (PackageNotFoundError, ValueError):
        return None
    source, url = origin.get("vcs_info", {}), origin.get("url", "")
    if source.get("vcs") != "git" or url.startswith("file:"):
        return None
    folder = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    public = re.sub(r"^(https?://)[^/]*@", r"\1", url)
    return f"drywarp @ git+{public}@{source['commit_id']}{folder}"
