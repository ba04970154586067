"""Signs that a line which reads like an outage is the project's own doing, or is not why the step failed."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Final

from drywarp.explain.rulebook import Clue

_WELL_KNOWN: Final = (
    *("github.com", "githubusercontent.com", "gitlab.com", "bitbucket.org", "googleapis.com", "googlesource.com"),
    *("nvidia.com", "radeon.com", "intel.com"),
)  # fmt: skip
_DOMAIN: Final = re.compile(r"(?<![\w-])[a-z0-9-]{2,63}\.[a-z]{2,6}(?!\.?[\w-])")
# A variable that was not expanded, or a scheme taken for the host.
_NO_HOST: Final = re.compile(
    r"(?:resolve|ENOTFOUND)(?: host(?: ?name| address)?)?:? \W?([$%<{]\S*|https?\b(?![.-]))"
)
_RAISED_BY_HAND: Final = re.compile(r"\s*raise (?:OS|IO|Environment)Error\((?:\d|errno\.E)")
_IGNORES_FAILURE: Final = re.compile(r"\|\|\s*(?:true|:|echo [^;&|]*)\s*(?:#.*)?$")
# How each tool words an outage.
_WORDINGS: Final = {
    r"curl": r"^curl: ",
    r"wget": r"^wget: |^Resolving ",
    r"git": r"^fatal: |^error: RPC failed|^ssh: ",
    r"apt(-get)?": r"^[WE]: |^\s+(Could not|Temporary failure)",
    r"npm": r"^npm ",
    r"docker": r"^Error response from daemon|Docker daemon",
    r"nvidia-smi": r"NVIDIA-SMI|NVML",
    r"rocminfo": r"^ROCk |/dev/kfd",
}


def own_doing(outage: Clue) -> str | None:
    """Why a rerun may well fail in the same way."""
    if outage.rule and outage.rule.name == "name-lookup":
        if host := _NO_HOST.search(outage.text):
            return f"{host[1]} is no host's name"
        for domain in _DOMAIN.findall(outage.text.lower()):
            if domain not in _WELL_KNOWN and (meant := _slip_for(domain)):
                return f"{domain} may be a slip for {meant}"
    if any(_RAISED_BY_HAND.match(line.text) for line in islice(outage.line.before(), 1)):
        return "the script raised this error itself"
    return None


def is_ignored(outage: Clue, script: Sequence[str]) -> bool:
    """Whether the script goes on after every failure of the tool that printed it."""
    lines = "\n".join(script).replace("\\\n", " ").split("\n")
    for tool, wording in _WORDINGS.items():
        if re.search(wording, outage.text):
            calls = [line for line in lines if re.search(rf"(?<![\w.-]){tool} ", line.partition("||")[0])]
            return bool(calls) and all(map(_IGNORES_FAILURE.search, calls))
    return False


def _slip_for(domain: str) -> str | None:
    """One letter wrong, missing or too many, or two swapped."""
    return next((known for known in _WELL_KNOWN if _less_a_letter(domain) & _less_a_letter(known)), None)


def _less_a_letter(name: str) -> set[str]:
    return {name, *(name[:index] + name[index + 1 :] for index in range(len(name)))}
