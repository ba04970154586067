"""Weighs the lines of one step, or of one test, as they stream past."""

from typing import Final

from drywarp.explain.lines import Line
from drywarp.explain.rule import Cause, Role
from drywarp.explain.rulebook import Clue, Rulebook
from drywarp.explain.tail import ERRORS, Tail

_FAULTS: Final = frozenset({Role.DIAGNOSTIC, Role.OUTAGE, Role.ERROR})
_FAILURES: Final = frozenset({Role.TEST_FAILED, Role.REPORT, Role.OPENING, Role.CLOSING})
_ACQUITTALS: Final = frozenset({Role.BOUNDARY, Role.TEST_PASSED})
EVERYTHING: Final = _FAULTS | _FAILURES | _ACQUITTALS

_HINT_LINES: Final = 20


class Suspects:
    """A fault is *pending* until its command or test is seen to pass, or to fail, which *settles* it."""

    def __init__(self, book: Rulebook, floor: int) -> None:
        self._book = book
        self._floor = floor  # where the output that is still to be judged starts
        self._pending: dict[Role, Clue] = {}  # the first of each role
        self._survived: dict[Role, Clue] = {}  # the same, from before the last boundary
        self._settled: Clue | None = None
        self._failed_test: Clue | None = None
        self._in_report = False  # lines now belong to a test that has failed
        self._opening: Clue | None = None

    @property
    def decided(self) -> bool:
        return self._settled is not None and self._settled.cause is Cause.CODE

    def wanted(self) -> frozenset[Role]:
        """The roles that could change the verdict. Searching for no others keeps any log quick."""
        if self.decided:
            return frozenset()
        if self._failed_test and not self._in_report:
            return frozenset({Role.REPORT})
        roles = (
            _FAILURES if Role.DIAGNOSTIC in self._pending else _FAILURES | _FAULTS.difference(self._pending)
        )
        if self._settled:
            roles -= {Role.OPENING, Role.CLOSING} if not self._pending else set()
        if self._pending or self._in_report or self._settled_on_outage():
            roles |= _ACQUITTALS
        return roles | {Role.PROGRESS} if self._opening else roles

    def see(self, clue: Clue) -> None:
        if clue.role not in self.wanted():
            return
        match clue.role:
            case Role.DIAGNOSTIC | Role.OUTAGE if self._in_report:
                self._failed_test, self._in_report = None, False
                self._settle(_from_failed_test(clue), final=True)
            case Role.DIAGNOSTIC | Role.OUTAGE | Role.ERROR:
                self._pending[clue.role] = self._first_attempt(clue)
            case Role.TEST_FAILED:
                self._fail_test(clue)
            case Role.TEST_PASSED:
                self._pending, self._in_report = {}, False
            case Role.BOUNDARY | Role.REPORT:
                self._start_afresh()
                self._in_report = clue.role is Role.REPORT
            case Role.OPENING if not self._opening:
                self._opening, self._floor = clue, clue.line.end_position
            case Role.OPENING | Role.PROGRESS | Role.CLOSING:
                self._close(clue)

    def adopt(self, test: "Suspects") -> None:
        """Takes on what a test printed, now that it has failed."""
        self._pending = dict(test._pending)
        if found := test._settled or test._failed_test:
            self._pending[Role.DIAGNOSTIC] = found

    def verdict(self, end: Line) -> Clue | None:
        """The best line, given that the step failed at `end`."""
        if not self.decided:
            self._settle(self._judge(end))
        return self._settled

    def _fail_test(self, clue: Clue) -> None:
        if fault := self._pending.get(Role.DIAGNOSTIC) or self._pending.get(Role.OUTAGE):
            self._settle(_from_failed_test(fault), final=True)
        else:
            self._failed_test, self._in_report = self._failed_test or clue, True
        self._pending = {}

    def _close(self, clue: Clue) -> None:
        if self._in_report and self._failed_test:
            self._in_report = False
            return
        wrapper = self._opening or clue
        found = self._judge(clue.line) or wrapper
        if found is not wrapper:
            found = found.because(f"line {wrapper.line.number:,} says that its command failed")
        self._settle(found)
        self._pending, self._floor = {}, clue.line.end_position
        self._opening = clue if clue.role is Role.OPENING else None

    def _start_afresh(self) -> None:
        self._survived |= self._pending
        self._pending = {}
        if self._settled and self._settled_on_outage():
            self._settled = self._settled.in_doubt("the step went on after it")

    def _settled_on_outage(self) -> bool:
        return self._settled is not None and self._settled.cause is Cause.INFRASTRUCTURE

    def _first_attempt(self, clue: Clue) -> Clue:
        earlier = self._survived.get(Role.OUTAGE)
        return earlier if earlier and earlier.text == clue.text else clue

    def _settle(self, clue: Clue | None, *, final: bool = False) -> None:
        """The first failure stands, unless it is no sure fault of the code and a later one says more."""
        if clue is None:
            return
        earlier = self._settled
        in_code = clue.cause is Cause.CODE and clue.role is not Role.SYMPTOM
        if earlier is None or in_code or (earlier.role not in _FAULTS and clue.role in _FAULTS):
            self._settled = clue
        elif final and self._settled_on_outage():
            self._settled = earlier.in_doubt(f"a test fails too, at line {clue.line.number:,}")

    def _judge(self, end: Line) -> Clue | None:
        if sure := self._failed_test or self._pending.get(Role.DIAGNOSTIC):
            return sure
        tail = Tail(self._book, end, self._floor)
        survived = self._survived.get(Role.DIAGNOSTIC)
        if outage := self._pending.get(Role.OUTAGE):
            return _weigh_outage(outage, tail, survived)
        if error := tail.last_burst(ERRORS) or survived:
            return error
        if hint := tail.last_burst({Role.HINT}, within=_HINT_LINES):
            return hint
        if distant := self._pending.get(Role.ERROR):
            return distant.in_doubt("much output follows it")
        if last := next(iter(tail.spoken or tail.clues), None):
            return last._replace(rule=None, role=None).in_doubt(
                "no rule knows an error here: this is the last output"
            )
        return None


def _from_failed_test(clue: Clue) -> Clue:
    if clue.cause is Cause.INFRASTRUCTURE and not (clue.rule and clue.rule.from_project):
        return clue.in_doubt("a failed test printed it, and tests provoke such errors on purpose")
    return clue.because("its test failed")


def _weigh_outage(outage: Clue, tail: Tail, survived: Clue | None) -> Clue:
    """A wrong "infrastructure" gets a bug merged, so the outage must account for all that follows it."""
    if outage.rule and outage.rule.from_project:
        return outage
    if survived:
        return outage.in_doubt(f"line {survived.line.number:,} shows an error in the code too")
    if other := tail.unexplained_by(outage):
        if other.role is Role.ERROR:
            return other.in_doubt(f"it may follow from the outage at line {outage.line.number:,}")
        return outage.in_doubt(f"the step went on, to line {other.line.number:,}")
    return outage.because("no error in the code comes with it")
