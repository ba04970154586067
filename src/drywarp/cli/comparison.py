"""`drywarp plan --compare`, as Markdown for a review."""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import Final

from drywarp.cli.output import Output
from drywarp.plan.compare import Bill, Comparison, Replay
from drywarp.plan.cost import minutes_text
from drywarp.report import github
from drywarp.report.markdown import code, table
from drywarp.results.outcome import Outcome
from drywarp.system.text import counted, some

_COMMITS_SHOWN: Final = 10
_MEASURES: Final[dict[str, Callable[[Bill], float]]] = {
    "Builds": lambda bill: len(bill.builds),
    "Other jobs": lambda bill: bill.checks,
    "Minutes": lambda bill: bill.minutes,
    "GPU minutes": lambda bill: bill.gpu_minutes,
    "Critical path": lambda bill: bill.critical_path,
}


def show_comparison(output: Output, comparison: Comparison) -> int:
    lines = list(_markdown(comparison))
    further = {"jobs": [], "skipped": [], "comparison": comparison, "markdown": "\n".join([*lines, ""])}
    if output.as_json:
        return output.show(Outcome(), further=further, markdown=lines, summary=_subject(comparison))
    if github.on_actions():
        github.write_summary(Outcome(), _subject(comparison), lines)
    output.write_json(Outcome(), further)
    return output.show_text("\n".join(map(github.inert, lines)), further)


def _subject(comparison: Comparison) -> str:
    return f"replayed {counted(len(comparison.commits), 'commit')}"


def _markdown(comparison: Comparison) -> Iterator[str]:
    commits, typical, everything = comparison.commits, comparison.typical, comparison.everything
    lane = f" in the lane {code(comparison.lane)}" if comparison.lane else ""
    yield from (f"### CI cost{lane}, against {code(comparison.ref)}", "")
    differing = sorted((each for each in commits if each.differs), key=lambda each: -abs(_growth(each)))
    if typical is not everything:
        yield f"- {_sentence(typical, 'a typical pull request')}"
    if differing and _growth(differing[0]) != _growth(typical):
        yield f"- {_sentence(differing[0], 'the commit that differs most')}"
    yield from (f"- {_sentence(everything, 'a change that selects everything')}", "")
    rows = (
        [_row("Typical: the median of the commits that run anything", [typical])]
        if typical is not everything
        else []
    )
    rows += [_row(f"Mean of the last {counted(len(commits), 'commit')}", commits)] if commits else []
    rows += [_row(everything.subject, [everything])]
    rows += [
        _row(f"{(each.commit or '')[:10]} {code(each.subject)}", [each])
        for each in differing[:_COMMITS_SHOWN]
    ]
    yield from (*table(("Before → after", *_MEASURES), rows), "")
    yield f"{len(differing):,} of {counted(len(commits), 'replayed commit')} would have run differently."
    if untested := [name for name in everything.added if name in everything.new.untested]:
        yield f"New builds that feed no test: {some(list(map(code, untested)))}."
    if any(bill.estimated for each in (*commits, everything) for bill in (each.old, each.new)):
        yield "`~` marks an estimate: `drywarp.timings.json` lacks some of these builds."


def _growth(replay: Replay) -> float:
    return round(replay.new.minutes - replay.old.minutes, 3)


def _sentence(replay: Replay, subject: str) -> str:
    old, new = replay.old, replay.new
    if not replay.differs:
        return f"no change on {subject}"
    builds, others = len(new.builds) - len(old.builds), new.checks - old.checks
    counts = _signed_count(builds, "build") + (f", {_signed_count(others, 'other job')}" if others else "")
    clauses = [f"{counts} and {_signed(_growth(replay))} minutes on {subject}"]
    if added := replay.added:
        idle = sum(name in new.untested for name in added)
        them = "them" if len(added) == builds else f"the {counted(len(added), 'new build')}"
        clauses += [
            f"{idle:,} of {them} {'feeds' if idle == 1 else 'feed'} no test"
            if idle
            else f"all of {them} feed a test"
        ]
    gpu = round(new.gpu_minutes - old.gpu_minutes, 3)
    clauses += [f"{_signed(gpu)} GPU minutes" if gpu else "no more GPU minutes"]
    return "; ".join(clauses) + (" (minutes are estimated)" if old.estimated or new.estimated else "")


def _signed(value: float) -> str:
    return ("-" if value < 0 else "+") + minutes_text(abs(value))


def _signed_count(count: int, noun: str) -> str:
    return ("-" if count < 0 else "+") + counted(abs(count), noun)


def _row(title: str, replays: Sequence[Replay]) -> list[str]:
    def cell(name: str, bills: Sequence[Bill]) -> str:
        guessed = name not in ("Builds", "Other jobs") and any(bill.estimated for bill in bills)
        mean = fmean(map(_MEASURES[name], bills))
        return ("\\~" if guessed and mean else "") + minutes_text(mean)

    old, new = [each.old for each in replays], [each.new for each in replays]
    return [title, *(f"{cell(name, old)} → {cell(name, new)}" for name in _MEASURES)]
