"""Every stored log gets its labelled line and cause, bare and inside each CI system's frame."""

import pytest

from drywarp.explain.log import explain_log, explain_text
from tests.explain.samples import FRAMES, LABELS, LOGS, framed

BARE = [name for name in LABELS if b"##[" not in (LOGS / name).read_bytes()]


@pytest.mark.parametrize("name", LABELS)
def test_line_and_cause(name):
    explanation = explain_log(LOGS / name)
    assert explanation.line in LABELS[name]["lines"], explanation
    assert explanation.cause == LABELS[name]["cause"], explanation


@pytest.mark.parametrize("system", FRAMES)
def test_a_ci_system_changes_nothing(system):
    for name in BARE:
        bare = explain_log(LOGS / name)
        log, above = framed((LOGS / name).read_bytes().decode(), system)
        found = explain_text(log)
        assert (name, found.line - above, found.text, found.cause) == (name, bare.line, bare.text, bare.cause)
