"""The `inspect` step: build-time proof that a file links and defines what it should."""

from typing import Final

from drywarp.audit.run import audit
from drywarp.audit.wanted import Wanted
from drywarp.build.globs import matching, no_match
from drywarp.build.running import RunningStep, StepStoppedError
from drywarp.manifest.steps import Inspect
from drywarp.results.findings import Kind
from drywarp.results.outcome import Coverage, Outcome, Status, merge

_ASKED: Final = (Kind.MISSING_LIBRARY, Kind.MISSING_SYMBOL)


def run_inspect(running: RunningStep, wanted: Inspect) -> None:
    """Whether libraries resolve is a question for artifacts: a Python extension's are found at import."""
    running.surroundings.on_command(running.recipe.step_title(running.number))
    files = matching(running.folders.out, wanted.file)
    if not files:
        running.fail(no_match(running.folders.out, wanted.file), fix="install the file, or mend the pattern")
    for file in files if wanted.links or wanted.symbols else ():
        asked = Wanted(
            symbols=wanted.symbols, links=wanted.links, need_kernels=False, resolve_libraries=False
        )
        found = audit([file], asked).outcome
        answers = tuple(finding for finding in found.findings if finding.kind in _ASKED)
        running.outcomes.append(
            Outcome(findings=answers, coverage=Coverage(unchecked=found.coverage.unchecked))
        )
    if merge(running.outcomes).status is Status.FAILED:
        raise StepStoppedError
