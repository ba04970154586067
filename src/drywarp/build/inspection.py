"""The `inspect` step: build-time proof that a file links and defines what it should."""

from drywarp.audit.run import audit
from drywarp.audit.wanted import Wanted
from drywarp.build.globs import matching, no_match
from drywarp.build.running import RunningStep, StepStoppedError
from drywarp.manifest.steps import Inspect
from drywarp.results.findings import Finding, Kind
from drywarp.results.outcome import Coverage, Outcome, Status, merge


def run_inspect(running: RunningStep, wanted: Inspect) -> None:
    running.surroundings.on_command(running.recipe.step_title(running.number))
    files = matching(running.folders.out, wanted.file)
    if not files:
        running.fail(no_match(running.folders.out, wanted.file), fix="install the file, or mend the pattern")
    for file in files if wanted.links or wanted.symbols else ():
        found = audit([file], Wanted(symbols=wanted.symbols, links=wanted.links, need_kernels=False)).outcome
        running.outcomes.append(
            Outcome(
                findings=tuple(filter(_was_asked, found.findings)),
                coverage=Coverage(unchecked=found.coverage.unchecked),
            )
        )
    if merge(running.outcomes).status is Status.FAILED:
        raise StepStoppedError


def _was_asked(finding: Finding) -> bool:
    """Whether libraries resolve is a question for artifacts: a Python extension's are found at import."""
    unlinked = finding.kind is Kind.MISSING_LIBRARY and " is not linked" in finding.message
    return unlinked or finding.kind is Kind.MISSING_SYMBOL
