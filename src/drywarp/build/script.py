"""Which test runners a shell script starts, so that one that then prints nothing is noticed."""

import re
from typing import Final

_LAUNCHER: Final = (
    r"(?:\w+=\S*|(?:timeout|env|time|nice|xvfb-run|exec|if|then|do|else|!|(?:uv|poetry) run)(?: +[-\d]\S*)*)"
)
# A runner as the command itself, and not asked merely to list tests or to say its version.
_RUNNER_COMMAND: Final = re.compile(
    rf"(?:^|[;&|(])\s*(?:{_LAUNCHER}\s+)*(?:\S*/)?(?:python[\d.]* (?:-\w+ )*-m )?(ctest|pytest)(?=[\s;)]|$)"
    r"(?![^;&|\n]*\s(?:-N|--show-only|--version|--help|--co|--collect-only|--print-labels)\b)",
    re.MULTILINE,
)
_HEREDOC: Final = re.compile(
    r"""^(?P<line>.*(?<!<)<<-?[ \t]*["'\\]?(?P<end>\w+).*\n)(?P<body>(?:.*\n)*?)[ \t]*(?P=end)$""",
    re.MULTILINE,
)
_SHELL: Final = re.compile(r"(?<![\w.-])(?:(?:ba|da|z)?sh|ssh)(?=[\s<])")
# An escape, a comment, the items of an array, or a quotation with whatever makes a shell run it.
_NO_COMMAND: Final = re.compile(
    r"""\\.|(?<!\S)#[^\n]*|=\([^()]*\)|(?P<run>(?:sh +(?:-\w+ +)*-\w*c|eval) +)?(?P<text>'[^']*'|"(?:[^"\\]|\\.)*")""",
    re.DOTALL,
)


def runners_in(script: str) -> set[str]:
    return set(_RUNNER_COMMAND.findall(_commands(script)))


def _commands(script: str) -> str:
    """The script without what is only text to the shell."""

    def heredoc(match: re.Match[str]) -> str:
        return match["line"] + (match["body"] if _SHELL.search(match["line"]) else "")

    def piece(match: re.Match[str]) -> str:
        if match["run"] or (match["text"] or "").startswith('"$('):
            return f";{_commands(match['text'][1:-1])};"
        return " " if match[0] == "\\\n" else "_"

    return _NO_COMMAND.sub(piece, _HEREDOC.sub(heredoc, script))
