import pytest

from drywarp.explain.log import explain_text
from drywarp.explain.rule import Cause, Rule
from drywarp.explain.rulebook import rulebook, wait_rule
from drywarp.explain.rules import FRAME_RULES, OUTPUT_RULES, WAITS
from drywarp.system.errors import DrywarpError
from tests.explain.samples import COMPILE_ERROR

RULES = (*FRAME_RULES, *OUTPUT_RULES)


def licence(pattern=r"^licence server \w+ is down$", **fields):
    return [Rule(name="licence", pattern=pattern, cause=Cause.INFRASTRUCTURE, **fields)]


def test_each_example_is_won_by_its_own_rule():
    assert [rulebook().rule_for(rule.example) for rule in RULES] == list(RULES)
    assert [wait_rule(rule.example) for rule in WAITS] == list(WAITS)


def test_names_are_unique():
    names = [rule.name for rule in (*RULES, *WAITS)]
    assert sorted(names) == sorted(set(names))


@pytest.mark.parametrize(
    "pattern",
    [
        r"^licence server \w+ is down$",
        "(?i)LICENCE|^other",
        "^other|^licence",
        r"[^$]is (?P<state>down)",
        "é",
    ],
)
def test_a_project_rule_sees_the_line_without_stamp_or_colour(pattern):
    log = "starting\n2026-03-01T10:15:42.1Z \x1b[31mlicence server two\x1b[0m is down \r\ngiving up\n"
    found = explain_text(log.replace("two", "zwéi") if pattern == "é" else log, rules=licence(pattern))
    assert (found.line, found.cause, found.rule) == (2, "infrastructure", "licence")


def test_a_project_rule_outranks_a_built_in_one_on_its_line():
    found = explain_text("a.c:1:1: error: no licence\n", rules=licence("no licence"))
    assert (found.cause, found.rule) == ("infrastructure", "licence")


def test_a_project_rule_does_not_hide_a_compile_error():
    found = explain_text(f"licence server two is down\n{COMPILE_ERROR}\n", rules=licence())
    assert (found.line, found.cause) == (2, "code")


def test_a_pattern_cannot_backtrack_for_ever():
    assert explain_text("a" * 100_000 + "\n", rules=licence("(a+)+b")).rule is None


@pytest.mark.parametrize(
    ("rules", "complaint"),
    [
        (licence("(?<!x)down"), "has a bad pattern"),
        (licence("down|"), "matches an empty line"),
        (licence(example="licence server is up"), "does not match its example"),
    ],
)
def test_a_bad_rule_is_refused_by_name(rules, complaint):
    with pytest.raises(DrywarpError, match=f'"licence" {complaint}'):
        explain_text("text", rules=rules)
