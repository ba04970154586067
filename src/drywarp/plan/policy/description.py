"""The rules about what a pull request says of itself."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Final, NamedTuple

from markdown_it import MarkdownIt

from drywarp.plan.changes import repository, top_folder
from drywarp.plan.policy.subject import Answer, Fault, Result, Subject, answer_from
from drywarp.system.files import read_text, unix_line_ends
from drywarp.system.text import counted

_COMMENT: Final = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_BOLD_HEADING: Final = re.compile(r"\s*(\*\*|__)([^*_]+)\1:?\s*")
_BOLD_LEVEL: Final = 7


class _Line(NamedTuple):
    text: str
    level: int = 0  # above 0 for a heading


def description(subject: Subject) -> Answer:
    length, least = len(_own_words(subject)), subject.policy.description
    said = f"the description has {counted(length, 'character')} of its own"
    fix = f"say what changes and why in {least} or more; headings, comments and the template do not count"
    return answer_from([Fault(said, fix)] if length < least else [], said)


def sections(subject: Subject) -> Answer:
    if not (wanted := subject.policy.sections):
        return Answer(Result.OFF, "the manifest lists no `sections`")
    lines = _own_lines(subject)
    faults = []
    for name in wanted:
        starts = [number for number, line in enumerate(lines) if line.level and _key(line.text) == _key(name)]
        if not starts:
            faults.append(
                Fault(f'the description has no section "{name}"', f'add "## {name}", and fill it in')
            )
        elif not any(_has_text(lines[start + 1 :], lines[start].level) for start in starts):
            faults.append(Fault(f'the section "{name}" is empty', "fill it in"))
    return answer_from(faults, f"it has {', '.join(wanted)}")


def ticket(subject: Subject) -> Answer:
    found = subject.ticket_in(f"{subject.known_pull_request().title}\n{_own_words(subject, headings=True)}")
    fault = Fault("neither the title nor the description names a ticket", "name the ticket or link the issue")
    return answer_from([] if found else [fault], f"it names {found}")


def draft(subject: Subject) -> Answer:
    fault = Fault("the pull request is a draft", 'choose "Ready for review"')
    return answer_from([fault] if subject.known_pull_request().draft else [], "it is no draft")


def _has_text(lines: list[_Line], level: int) -> bool:
    first = next((line for line in lines if line.level <= level), None)
    return first is not None and not first.level


def _key(heading: str) -> str:
    return " ".join(re.findall(r"\w+", heading.casefold()))


def _own_words(subject: Subject, *, headings: bool = False) -> str:
    return " ".join(line.text for line in _own_lines(subject) if headings or not line.level)


def _own_lines(subject: Subject) -> list[_Line]:
    template = {_unticked(line) for file in _templates(subject) for line in _lines(read_text(file))}
    lines = _lines(subject.known_pull_request().body)
    return [line for line in lines if line.level or _unticked(line) not in template]


def _unticked(line: _Line) -> str:
    return re.sub(r"\[[ xX]\]", "", line.text)


def _lines(text: str) -> Iterator[_Line]:
    text = _COMMENT.sub("", unix_line_ends(text))
    rows: list[_Line] = [
        _Line(bold[2], _BOLD_LEVEL)
        if (bold := _BOLD_HEADING.fullmatch(row))
        else _Line(" ".join(row.split()))
        for row in text.split("\n")
    ]
    tokens = MarkdownIt().parse(text)
    for number, token in enumerate(tokens):
        if token.type == "heading_open" and token.map:
            start, end = token.map
            rows[start:end] = [
                _Line(tokens[number + 1].content, int(token.tag[1])),
                *[_Line("")] * (end - start - 1),
            ]
    return (row for row in rows if re.search(r"\w", row.text))


def _templates(subject: Subject) -> Iterator[Path]:
    """From the places where GitHub looks, in any case."""
    top = top_folder(repository(subject.manifest.root))
    for folder in filter(Path.is_dir, (top, top / ".github", top / "docs")):
        for path in folder.iterdir():
            if path.stem.lower() == "pull_request_template":
                yield from filter(Path.is_file, path.iterdir() if path.is_dir() else [path])
