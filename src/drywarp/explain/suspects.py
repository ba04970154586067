"""Weighs the lines of one step, or of one test, as they stream past."""

from itertools import islice
from typing import Final

from drywarp.explain.lines import Line
from drywarp.explain.rule import Cause, Role
from drywarp.explain.rulebook import Clue, Rulebook
from drywarp.explain.tail import ERRORS, Tail

_FAULTS: Final = frozenset({Role.DIAGNOSTIC, Role.OUTAGE, Role.EXCEPTION, Role.ERROR})
FAILURES: Final = frozenset({Role.TEST_FAILED, Role.REPORT, Role.OPENING, Role.CLOSING})
ACQUITTALS: Final = frozenset({Role.BOUNDARY, Role.TEST_PASSED})
EVERYTHING: Final = _FAULTS | FAILURES | ACQUITTALS

_TEST_FAILED: Final = "its test failed"
_NEARBY: Final = 20  # lines
_MESSAGE: Final = 6  # lines below a headline that belong to it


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

    @property
    def saw_failure(self) -> bool:
        return bool(self._settled or self._failed_test or self._opening)

    def wanted(self) -> frozenset[Role]:
        """The roles that could change the verdict. Searching for no others keeps any log quick."""
        if self.decided:
            return frozenset()
        if self._failed_test and not self._in_report:
            return frozenset({Role.REPORT})
        roles = FAILURES - {Role.TEST_FAILED} if self._failed_test else FAILURES
        if Role.DIAGNOSTIC not in self._pending:
            roles |= _FAULTS.difference(self._pending)
        if self._settled and not self._pending:
            roles -= {Role.OPENING, Role.CLOSING}
        if self._pending or self._in_report or self._settled_on_outage():
            roles |= ACQUITTALS
        return roles | {Role.PROGRESS} if self._opening else roles

    def see(self, clue: Clue) -> None:
        if clue.role not in self.wanted():
            return
        match clue.role:
            case Role.DIAGNOSTIC | Role.OUTAGE | Role.EXCEPTION if self._in_report:
                self._failed_test, self._in_report = None, False
                self._settle(_from_failed_test(clue), by_test=True)
            case Role.DIAGNOSTIC | Role.OUTAGE | Role.EXCEPTION | Role.ERROR:
                self._pending[clue.role] = self._first_attempt(clue)
                if self._in_report and clue.cause is Cause.CODE:  # it says more than "failed" does
                    self._failed_test = _from_failed_test(clue)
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

    def adopt(self, test: "Suspects", failure: Clue) -> None:
        """Takes on the best line of a test program, now that its runner says that it failed."""
        if Role.TEST_FAILED not in self.wanted():
            return
        faults = (test._pending.get(role) for role in sorted(_FAULTS))
        candidates = (test._settled, test._failed_test, *faults, test._survived.get(Role.DIAGNOSTIC))
        best = next((clue for clue in candidates if clue and clue.role in _FAULTS | {Role.TEST_FAILED}), None)
        self._failed_test = _from_failed_test(best) if best else failure
        self._pending, self._in_report = {}, False
        self._settle(self._failed_test, by_test=True)

    def verdict(self, end: Line) -> Clue | None:
        """The best line, given that the step failed at `end`."""
        if self._settled_on_outage() and Tail(self._book, end, self._floor).ends_with_news():
            self._doubt_outage("the step went on after it")
        if not self.decided:
            self._settle(self._judge(end) or self._opening)
        return self._settled

    def _fail_test(self, clue: Clue) -> None:
        if fault := self._pending.get(Role.DIAGNOSTIC) or self._pending.get(Role.OUTAGE):
            self._settle(_from_failed_test(fault), by_test=True)
        else:
            self._failed_test = self._pending.get(Role.EXCEPTION) or clue
            self._in_report = True
        self._pending = {}

    def _close(self, clue: Clue) -> None:
        if self._in_report and self._failed_test:
            self._in_report = False
            return
        wrapper = self._opening or clue
        found = self._judge(clue.line) or wrapper
        if found is not wrapper:
            found = found.because(f"line {wrapper.line.number:,} says that its command failed")
        counts_failed_tests = clue.cause is Cause.CODE
        self._settle(_from_failed_test(found) if counts_failed_tests else found)
        self._pending, self._floor = {}, clue.line.end_position
        self._opening = clue if clue.role is Role.OPENING else None

    def _start_afresh(self) -> None:
        self._survived |= self._pending
        self._pending = {}
        self._doubt_outage("the step went on after it")

    def _doubt_outage(self, reason: str) -> None:
        if self._settled and self._settled_on_outage():
            self._settled = self._settled.in_doubt(reason)

    def _settled_on_outage(self) -> bool:
        return self._settled is not None and self._settled.cause is Cause.INFRASTRUCTURE

    def _first_attempt(self, clue: Clue) -> Clue:
        earlier = self._survived.get(Role.OUTAGE)
        return earlier if earlier and earlier.text == clue.text else clue

    def _settle(self, clue: Clue | None, *, by_test: bool = False) -> None:
        """The first failure stands, unless it is no sure fault of the code and a later one says more."""
        if clue is None:
            return
        earlier = self._settled
        in_code = clue.cause is Cause.CODE and clue.role not in (Role.SYMPTOM, Role.FALLOUT)
        if earlier is None or in_code or (earlier.role not in _FAULTS and clue.role in _FAULTS):
            self._settled = clue
        elif by_test:
            self._doubt_outage(f"a test fails too, at line {clue.line.number:,}")

    def _judge(self, end: Line) -> Clue | None:
        """The best line of the output up to `end`, from the strongest evidence to the weakest."""
        if self._failed_test:
            return self._failed_test
        if diagnostic := self._pending.get(Role.DIAGNOSTIC):
            return self._innermost(diagnostic)
        tail = Tail(self._book, end, self._floor)
        survived = self._survived.get(Role.DIAGNOSTIC)
        if outage := _confirmed(self._pending.get(Role.OUTAGE), tail):
            return _weigh_outage(outage, tail, survived)
        if exception := tail.last_burst({Role.EXCEPTION}, within=_NEARBY) or tail.raised():
            return exception
        first_error = self._pending.get(Role.ERROR)
        if error := tail.last_burst(ERRORS):
            return first_error if first_error and tail.starts_with(error) else error
        if earlier := self._pending.get(Role.EXCEPTION) or survived:
            return earlier
        if hint := tail.last_burst({Role.HINT}, within=_NEARBY):
            return hint
        if first_error:
            return first_error.in_doubt("much output follows it")
        if last := next(iter(tail.spoken or tail.clues), None):
            reason = "no rule knows an error here, and this is the last output"
            return last._replace(rule=None, role=None).in_doubt(reason)
        return None

    def _innermost(self, diagnostic: Clue) -> Clue:
        """A build tool's error may only pass on that of a script just above, or an outage just below."""
        if diagnostic.from_project:
            return diagnostic
        if Role.EXCEPTION in self._pending:
            above = Tail(self._book, diagnostic.line, self._floor)
            if exception := above.last_burst({Role.EXCEPTION}, within=1):
                return exception
        # CMake's file() explains itself below, and the assembler trips first over a killed compiler's output.
        if diagnostic.text.endswith("(file):") or diagnostic.text.startswith("{standard input}"):
            message = map(self._book.read, islice(diagnostic.line.after(), _MESSAGE))
            return next((clue for clue in message if clue.role is Role.OUTAGE), diagnostic)
        return diagnostic


def _from_failed_test(clue: Clue) -> Clue:
    if clue.cause is Cause.INFRASTRUCTURE and not clue.from_project:
        return clue.in_doubt("a failed test printed it, and tests provoke such errors on purpose")
    return clue if _TEST_FAILED in clue.evidence else clue.because(_TEST_FAILED)


def _confirmed(outage: Clue | None, tail: Tail) -> Clue | None:
    """A request that was to be tried again counts only if the last try failed too."""
    if outage is None or outage.cause is Cause.INFRASTRUCTURE:
        return outage
    last_try = next((clue for clue in tail.clues if clue.cause is Cause.INFRASTRUCTURE), None)
    return last_try and last_try._replace(line=outage.line, text=outage.text)


def _weigh_outage(outage: Clue, tail: Tail, survived: Clue | None) -> Clue:
    """A wrong "infrastructure" gets a bug merged, so the outage must account for all that follows it."""
    if outage.from_project:
        return outage
    if survived:
        return outage.in_doubt(f"line {survived.line.number:,} shows an error in the code too")
    if other := tail.unexplained_by(outage):
        if other.role is Role.EXCEPTION:
            return other
        if other.role in (Role.ERROR, Role.SYMPTOM):
            return other.in_doubt(f"it may follow from the outage at line {outage.line.number:,}")
        return outage.in_doubt(f"the step went on, to line {other.line.number:,}")
    return outage.because("no error in the code comes with it")
