"""Matches all the rules at once. RE2 never backtracks, so no pattern and no line can make that slow."""

import functools
import re
from collections.abc import Sequence
from typing import Any, Final, NamedTuple

import re2

from drywarp.explain.lines import REACH, STAMP, Block, Line
from drywarp.explain.rule import Cause, Role, Rule
from drywarp.explain.rules import FRAME_RULES, OUTPUT_RULES, WAITS
from drywarp.system.errors import DrywarpError

ANNOTATED: Final = "##[error]"

_ANNOTATION: Final = f"(?:{re.escape(ANNOTATED)})?"
# An escape, a character class, or an anchor that is in neither.
_TOKEN: Final = re.compile(r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|[$^]")
_AUTOMATON_MEMORY: Final = 64 * 1024**2  # a ceiling: RE2 builds only the states that a log reaches


class Clue(NamedTuple):
    """A line, what it means, and why it was picked."""

    line: Line
    text: str
    rule: Rule | None
    role: Role | None
    cause: Cause
    test: str | None = None
    evidence: tuple[str, ...] = ()

    @property
    def from_project(self) -> bool:
        return self.rule is not None and self.rule.from_project

    def because(self, reason: str) -> "Clue":
        return self._replace(evidence=(*self.evidence, reason))

    def in_doubt(self, reason: str) -> "Clue":
        return self.because(reason)._replace(cause=Cause.UNKNOWN)


class Rulebook:
    def __init__(self, project_rules: Sequence[Rule]) -> None:
        for rule in project_rules:
            check_rule(rule)
        rules = (*FRAME_RULES, *project_rules, *OUTPUT_RULES)
        self._patterns = [(pattern, rule) for rule in rules for pattern in rule.alternatives]
        self._all = re2.Set.SearchSet(_options())
        for pattern, _ in self._patterns:
            self._all.Add(_reaching_past(_ANNOTATION, pattern).encode())
        self._all.Compile()
        self._searcher = functools.lru_cache(maxsize=12)(self._compile)

    def read(self, line: Line) -> Clue:
        text, test = line.read()
        text = text.rstrip()
        if rule := self.rule_for(text):
            return Clue(line, text, rule, rule.role, rule.cause, test)
        return Clue(line, text, None, None, Cause.UNKNOWN, test)

    def rule_for(self, text: str) -> Rule | None:
        """The first rule that matches."""
        matches = self._all.Match(text.encode())
        return self._patterns[min(matches)][1] if matches else None

    def find(self, roles: frozenset[Role], block: Block, start: int) -> Line | None:
        """The block's next line that a rule with one of these roles matches. Another may outrank it."""
        if start >= block.end:
            return None
        match = self._searcher(roles).search(block.flat, start, block.end + REACH)
        if match is None or match.start() >= block.end:
            return None
        first, last = match.span()
        return block.line_around(max(first, last - 16 * REACH), last)

    def in_sight(self, roles: frozenset[Role], line: Line) -> bool:
        """Whether such a line may follow, in the rest of this block or in its margin."""
        return self._searcher(roles).search(line.block.flat, line.end) is not None

    def _compile(self, roles: frozenset[Role]) -> Any:
        prefix = STAMP + _ANNOTATION
        anchored, others = [], []
        for pattern, rule in self._patterns:
            if rule.role not in roles:
                continue
            # Sharing one copy of the prefix keeps the automaton small.
            if pattern.startswith("^") and not rule.from_project:
                anchored.append(pattern[1:])
            else:
                others.append(f"(?:{pattern})")
        union = "|".join([f"^(?:{'|'.join(anchored)})", *others])
        return re2.compile(f"(?m){_reaching_past(prefix, union)}".encode(), _options())


@functools.lru_cache(maxsize=2)
def rulebook(project_rules: tuple[Rule, ...] = ()) -> Rulebook:
    return Rulebook(project_rules)


def wait_rule(command: str) -> Rule | None:
    return next((rule for rule in WAITS if match_start(rule, command) is not None), None)


def match_start(rule: Rule, text: str) -> int | None:
    data = text.encode()
    matches = [re2.search(pattern.encode(), data, _options()) for pattern in rule.alternatives]
    return next((len(data[: match.start()].decode(errors="ignore")) for match in matches if match), None)


def _reaching_past(prefix: str, pattern: str) -> str:
    """The pattern with each `^` reaching past the prefix, and each `$` past trailing blanks."""
    anchors = {"^": f"(?:^{prefix})", "$": r"(?:[ \t]*$)"}
    return _TOKEN.sub(lambda token: anchors.get(token[0], token[0]), pattern)


def _options() -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1  # byte by byte: logs are not always UTF-8
    options.never_nl = options.never_capture = True
    options.log_errors = False
    options.max_mem = _AUTOMATON_MEMORY
    return options


def check_rule(rule: Rule) -> None:
    """Raises for a project's rule that cannot work."""
    subject = f'the explain rule "{rule.name}"'
    try:
        matches_anything = match_start(rule, "") is not None
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise DrywarpError(
            f"{subject} has a bad pattern: {reason}",
            hint="patterns are RE2: as Python's, but without look-around and back-references",
        ) from error
    if matches_anything:
        raise DrywarpError(f"{subject} matches an empty line", hint="make its pattern require some text")
    if rule.example is not None and match_start(rule, rule.example) is None:
        raise DrywarpError(f"{subject} does not match its example", hint="mend the pattern or the example")
