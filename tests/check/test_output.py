"""The log and its readers give the same however the output is cut into chunks."""

import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drywarp.build.output.expect import Expectations
from drywarp.build.output.log import Log
from drywarp.build.output.secrets import Masker, secret_values
from drywarp.build.script import runners_in


@given(st.lists(st.sampled_from([b"sec", b"ret", b"secret", b"\n", b"x", b"\xff"])), st.integers(1, 9))
def test_no_cut_lets_a_secret_through(tmp_path_factory, pieces, size):
    data, path = b"".join(pieces), tmp_path_factory.getbasetemp() / "chunks.log"
    with Log(path, Masker(["secret"]), []) as log:
        for start in range(0, len(data), size):
            log.write(data[start : start + size])
    assert path.read_bytes() == data.replace(b"secret", b"***")


def test_a_secret_in_a_line_that_never_ends(tmp_path):
    with Log(tmp_path / "log", Masker(["secret"]), []) as log:
        log.write(b"x" * (2 << 20) + b"sec")
        log.write(b"ret!")
    assert (tmp_path / "log").read_bytes() == b"x" * (2 << 20) + b"***!"


def test_which_variables_are_secret():
    env = {
        "GITHUB_TOKEN": "ghp_123456",
        "AWS_SECRET_ACCESS_KEY": "abcdefgh",
        "NAMED": "{\n  line one\n}",
        "EMPTY": "",
        "USE_TOKEN": "true",
        "TOKENIZERS_PARALLELISM": "disabled",
        "TOKEN_FILE": "/run/token",
        "MAX_TOKEN_COUNT": "131072",
    }
    assert secret_values(env, ["NAMED", "EMPTY"]) == {"ghp_123456", "abcdefgh", "line one"}


def test_a_password_in_a_url_and_a_secret_as_the_shell_traces_it_are_masked():
    masker = Masker(secret_values({"INDEX": "https://me:hunter2@index.test/a", "TOKEN": "it's secret"}, []))
    assert (
        masker.text("+ get https://me:hunter2@index.test 'it'\\''s secret'")
        == "+ get https://me:***@index.test '***'"
    )


@pytest.mark.parametrize(
    ("pattern", "met"),
    [("c++ (v2", True), (r"^backend: \w+$", True), ("ref\nc", True), ("[ OK ]", False), ("zen|", False)],
)
def test_a_pattern_is_text_or_a_regular_expression(pattern, met):
    expectations = Expectations([pattern])
    expectations.read("backend: ref\n")
    expectations.read("c++ (v2)\n")
    assert (not expectations.unmet) == met


SCRIPTS = [
    "cat > requirements.txt <<EOF\npytest\nEOF",
    "cat <<-'END' > a.sh\n\tpytest -q\n\tEND\npytest",
    "bash <<EOF\npytest\nEOF",
    "echo install \\\n  pytest numpy",
    "timeout 60 \\\n  pytest -q",
    "echo 'first:\npytest tests'",
    'echo "done; pytest is next"',
    "true # then; pytest",
    "true # it's\npytest # isn't",
    "packages=(pytest numpy)",
    "bash -ec 'true; pytest -q'",
    'said="$(pytest -q)"',
    "(pytest)",
    "pytest; true",
    "cat <<< word\npytest\nword=1",
]


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_starts_a_runner_only_if_bash_does(script, tmp_path):
    (tmp_path / "pytest").write_text("#!/bin/sh\ntouch ran")
    (tmp_path / "pytest").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, stdin=subprocess.DEVNULL, check=True)
    assert runners_in(script) == ({"pytest"} if (tmp_path / "ran").exists() else set())
