"""Works out which generated files differ from what the manifest says."""

import os

import msgspec

from drywarp.generate.files import Update, is_generated, marked_section, whole_files
from drywarp.generate.lint import check_values
from drywarp.generate.playbook import agents_section, earlier_skill_files, skill_files
from drywarp.generate.recipes import entries_of
from drywarp.generate.workflows import ACTIONLINT, make_kit, own_workflows, workflow_files, workflow_warnings
from drywarp.manifest.ci import AGENTS_NAME
from drywarp.manifest.records import Manifest
from drywarp.plan.changes import repository, top_folder
from drywarp.results.findings import Finding, Kind, Severity, stable_id
from drywarp.system.errors import DrywarpError


class Generated(msgspec.Struct, frozen=True, kw_only=True):
    files: tuple[str, ...]
    updates: tuple[Update, ...]
    warnings: tuple[Finding, ...]


def generate(manifest: Manifest, *, checking: bool, force: bool) -> Generated:
    """It writes nothing."""
    check_values(manifest)
    top, entries = top_folder(repository(manifest.root)), entries_of(manifest)
    kit = make_kit(manifest, top, checking=checking)
    workflows = workflow_files(kit, top) if manifest.ci.workflows else {}
    wanted = {**workflows, **skill_files(manifest, entries)}
    earlier = [*own_workflows(kit, top), *([top / ACTIONLINT] if kit.folder == "." else [])]
    earlier += earlier_skill_files(manifest)
    updates = list(whole_files(wanted, earlier))
    for update in () if checking or force else updates:
        if update.old and not is_generated(update.path):
            hint = "move it away, or set `prefix` or `skills` under [ci]; --force replaces it"
            raise DrywarpError(f"{update.name} is in the way, and drywarp did not write it", hint=hint)
    updates += marked_section(manifest.root / AGENTS_NAME, agents_section(manifest, entries))
    return Generated(
        files=tuple(map(os.path.relpath, (*wanted, manifest.root / AGENTS_NAME))),
        updates=tuple(updates),
        warnings=tuple(
            Finding(
                kind=Kind.STALE_FILE,
                severity=Severity.WARNING,
                message=message,
                fix=fix,
                id=stable_id(Kind.STALE_FILE, message),
            )
            for message, fix in (workflow_warnings(kit, top) if workflows else ())
        ),
    )
