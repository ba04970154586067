"""The jobs that follow upstream: bump a pin and propose it, or name the commit that broke it."""

import posixpath
from typing import Final

from drywarp.generate.steps import READ, TEMP, Kit, secrets
from drywarp.generate.yaml_text import Yaml
from drywarp.manifest.records import Lane, LaneSources, Manifest
from drywarp.plan.matrices import Machine, build_matrix, usual_machine
from drywarp.plan.runs import key_of
from drywarp.system.git import IDENTITY

_IDENTITY: Final = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in zip(("NAME", "EMAIL"), IDENTITY, strict=True)
}
_BUMP: Final = """\
mkdir -p "$RUNNER_TEMP/bump"
drywarp source bump ${SOURCE:+"$SOURCE"} --commit --pr-body "$RUNNER_TEMP/bump/body.md"
"""
_PACK: Final = """\
if [ "$(git rev-parse HEAD)" != "$GITHUB_SHA" ]; then
  drywarp generate # the playbook names each pin
  git ls-files -z -- "$SKILLS" | git update-index -z --remove --stdin
  git commit --quiet --amend --no-edit
  git bundle create "$RUNNER_TEMP/bump/commit.bundle" "$GITHUB_SHA..HEAD"
fi
"""
_BISECT: Final = """\
code=0
for source in $SOURCES; do
  drywarp source bisect "$source" || code=$?
done
exit "$code"
"""
_PROPOSE: Final = """\
folder="$RUNNER_TEMP/bump"
if [ ! -e "$folder/commit.bundle" ]; then
  echo "The pin did not move."
  exit 0
fi
git fetch --quiet "$folder/commit.bundle" HEAD
commit=$(git rev-parse FETCH_HEAD)
title=$(git log -1 --format=%s "$commit")
remote() { git -c credential.helper= -c 'credential.helper=!gh auth git-credential' "$@"; }
open=$(gh pr list --head "$BRANCH" --state open --json number,isCrossRepository \\
  --jq 'map(select(.isCrossRepository | not))[0].number // empty')
old=$(remote ls-remote origin "refs/heads/$BRANCH" | cut -f 1)
if [ -n "$open" ] && [ -n "$old" ]; then
  remote fetch --quiet origin "$old"
  if [ "$(git log -1 --format=%ce "$old")" != "$(git log -1 --format=%ce "$commit")" ]; then
    echo "Someone has pushed to pull request $open, so it stays as it is."
    exit 0
  fi
fi
remote push --force-with-lease="$BRANCH:$old" origin "$commit:refs/heads/$BRANCH"
printf '\\n%s\\n' "$FOOTNOTE" >> "$folder/body.md"
if [ -n "$open" ]; then
  gh pr edit "$open" --title "$title" --body-file "$folder/body.md"
else
  gh pr create --head "$BRANCH" --base "$GITHUB_REF_NAME" --title "$title" --body-file "$folder/body.md"
fi
"""
_NO_TOKEN: Final = (
    "GitHub holds back the checks of a pull request that a workflow opened with its own token. "
    "Approve them, or close and reopen it; or set `bump-token` under `[ci]`."
)


def upstream_jobs(kit: Kit, lane: Lane) -> Yaml:
    if not kit.manifest.sources or lane.sources is LaneSources.LOCKED:
        return {}
    if lane.sources is LaneSources.BUMP:
        return {"bump": _bump_job(kit), "propose": _propose_job(kit)}
    machine = _machine(kit.manifest)
    after_a_failure = {"needs": ["gate"], "if": "${{ !cancelled() && needs.gate.result == 'failure' }}"}
    return {
        "bisect": {
            "name": "bisect",
            **(after_a_failure if lane.sources is LaneSources.HEAD else {}),
            **kit.job(machine),
            "steps": [
                *kit.start(machine, sources=True),
                _bisect_step(kit, machine, " ".join(kit.manifest.sources)),
            ],
        }
    }


def _machine(manifest: Manifest) -> Machine:
    """`verify` belongs to no target, so it runs where the first one builds."""
    first = next(iter(manifest.targets), None)
    return build_matrix(manifest, first).machine if first else usual_machine(manifest)


def _strategy(manifest: Manifest) -> Yaml:
    folders = [posixpath.normpath(each.patches) for each in manifest.sources.values() if each.patches]
    if len(set(folders)) < len(folders):  # sources that share patches must move together
        entries = [{"name": "all", "key": "all", "source": "", "sources": " ".join(manifest.sources)}]
    else:
        entries = [
            {"name": name, "key": key_of(name), "source": name, "sources": name} for name in manifest.sources
        ]
    return {"fail-fast": False, "matrix": {"include": entries}}


def _bisect_step(kit: Kit, machine: Machine, sources: str, when: str | None = None) -> Yaml:
    env = {"SOURCES": sources, **(secrets(machine.secrets) or {})}
    return kit.run("Name the upstream commit that breaks it", _BISECT, env, when=when)


def _bump_job(kit: Kit) -> Yaml:
    """It runs upstream's code, so it gets no token that can write."""
    machine = _machine(kit.manifest)
    env = {"SOURCE": "${{ matrix.source }}", **_IDENTITY, **(secrets(machine.secrets) or {})}
    return {
        "name": "bump ${{ matrix.name }}",
        "strategy": _strategy(kit.manifest),
        **kit.job(machine),
        "steps": [
            *kit.start(machine, sources=True),
            kit.run("Bump", _BUMP, env, named="bump"),
            kit.run("Pack the commit", _PACK, {"SKILLS": kit.manifest.ci.skills, **_IDENTITY}),
            _bisect_step(
                kit,
                machine,
                "${{ matrix.sources }}",
                "${{ failure() && steps.bump.outcome == 'failure' }}",
            ),
            kit.upload("bump-${{ matrix.key }}", f"{TEMP}/bump"),
        ],
    }


def _propose_job(kit: Kit) -> Yaml:
    token = kit.manifest.ci.bump_token
    env = {
        "BRANCH": kit.file_stem("bump") + "/${{ matrix.key }}",
        "FOOTNOTE": "" if token else _NO_TOKEN,
        "GH_TOKEN": f"${{{{ secrets.{token} }}}}" if token else "${{ github.token }}",
    }
    return {
        "name": "propose ${{ matrix.name }}",
        "needs": ["bump"],
        "if": "${{ !cancelled() }}",
        "strategy": _strategy(kit.manifest),
        **kit.job(kit.plain_machine, quick=True),
        "permissions": READ if token else {"contents": "write", "pull-requests": "write"},
        "steps": [
            kit.checkout(history=True),
            # By a pattern, which finds nothing and goes on where the bump failed.
            kit.download(
                {"pattern": "bump-${{ matrix.key }}", "merge-multiple": True, "path": f"{TEMP}/bump"}
            ),
            kit.run("Open or update the pull request", _PROPOSE, env),
        ],
    }
