"""Matches all the rules at once. RE2 never backtracks, so no pattern and no line can make that slow."""

import functools
import re
from collections.abc import Sequence
from typing import Any, Final, NamedTuple

import re2

from drywarp.explain.lines import REACH, STAMP, Block, Line
from drywarp.explain.rule import Cause, Role, Rule
from drywarp.explain.rules import BUILTIN_RULES, WAITS
from drywarp.system.errors import DrywarpError

ANNOTATED: Final = "##[error]"

_TOKEN: Final = re.compile(r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\^", re.DOTALL)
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

    def because(self, reason: str) -> "Clue":
        return self._replace(evidence=(*self.evidence, reason))

    def in_doubt(self, reason: str) -> "Clue":
        return self.because(reason)._replace(cause=Cause.UNKNOWN)


class Rulebook:
    def __init__(self, project_rules: Sequence[Rule]) -> None:
        for rule in project_rules:
            _check(rule)
        self._rules = (*project_rules, *BUILTIN_RULES)
        self._all = re2.Set.SearchSet(_options())
        for rule in self._rules:
            self._all.Add(_behind(f"(?:{re.escape(ANNOTATED)})?", rule.pattern))
        self._all.Compile()
        self._searcher = functools.lru_cache(maxsize=6)(self._compile)

    def read(self, line: Line) -> Clue:
        text, test = line.read()
        text = text.rstrip()
        if rule := self.rule_for(text):
            return Clue(line, text, rule, rule.role, rule.cause, test)
        return Clue(line, text, None, None, Cause.UNKNOWN, test)

    def rule_for(self, text: str) -> Rule | None:
        """The first rule that matches."""
        matches = self._all.Match(text.encode())
        return self._rules[min(matches)] if matches else None

    def find(self, roles: frozenset[Role], block: Block, start: int) -> Line | None:
        """The block's next line that a rule with one of these roles matches. Another may outrank it."""
        if start >= block.end:
            return None
        match = self._searcher(roles).search(block.flat, start, block.end + REACH)
        if match is None or match.start() >= block.end:
            return None
        first, last = match.span()
        return block.line_around(max(first, last - 16 * REACH), last)

    def _compile(self, roles: frozenset[Role]) -> Any:
        patterns = "|".join(f"(?:{rule.pattern})" for rule in self._rules if rule.role in roles)
        return re2.compile(
            b"(?m)" + _behind(f"{STAMP}(?:{re.escape(ANNOTATED)})?", patterns, shared=True), _options()
        )


@functools.lru_cache(maxsize=2)
def rulebook(project_rules: tuple[Rule, ...] = ()) -> Rulebook:
    return Rulebook(project_rules)


def wait_rule(command: str) -> Rule | None:
    return next((rule for rule in WAITS if re2.search(rule.pattern, command)), None)


def _behind(prefix: str, pattern: str, shared: bool = False) -> bytes:
    """The pattern with each `^` reaching past the prefix, and each `$` past trailing blanks."""
    return _TOKEN.sub(lambda token: f"(?:^{prefix})" if token[0] == "^" else token[0], pattern).encode()


def _options() -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1  # byte by byte: logs are not always UTF-8
    options.never_nl = options.never_capture = True
    options.log_errors = False
    options.max_mem = _AUTOMATON_MEMORY
    return options


def _check(rule: Rule) -> None:
    subject = f'the explain rule "{rule.name}"'
    try:
        pattern = re2.compile(rule.pattern.encode(), _options())
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise DrywarpError(
            f"{subject} has a bad pattern: {reason}",
            hint="patterns are RE2: as Python's, but without look-around and back-references",
        ) from error
    if pattern.search(b""):
        raise DrywarpError(f"{subject} matches an empty line", hint="make its pattern require some text")
    if rule.example is not None and not pattern.search(rule.example.encode()):
        raise DrywarpError(f"{subject} does not match its example", hint="mend the pattern or the example")
