"""CMake's language, as cmake-language(7) gives it: commands, blocks, and conditions that may be unknown."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Final, NamedTuple

UNKNOWN: Final = "\0"  # stands in a value for whatever only a real configure run would know
_DEEPEST: Final = 40
_LONGEST_CONDITION: Final = 100  # words
_TOKEN: Final = re.compile(
    r"""\#\[(?P<c>=*)\[.*?\](?P=c)\] | \#[^\n]*
    | \[(?P<b>=*)\[(?P<bracket>.*?)\](?P=b)\]
    | "(?P<quoted>(?:[^"\\]|\\.)*+)"
    | (?P<bare>[()] | (?:[^\s()\#"\\]|\\.)++(?:"[^"\n]*+")?)""",
    re.VERBOSE | re.DOTALL,
)
_BLOCKS: Final = ("if", "foreach", "while", "function", "macro")
_FALSE: Final = re.compile(r"|0|OFF|NO|FALSE|N|IGNORE|(?:.*-)?NOTFOUND", re.I)
_TRUE: Final = re.compile(r"ON|YES|TRUE|Y|[1-9]\d*", re.I)


class Word(NamedTuple):
    text: str
    quoted: bool = False


class Command(NamedTuple):
    name: str
    words: tuple[Word, ...]
    body: list["Command"]  # of a block. That of an `if` holds its `elseif` and `else` too


def parse(text: str) -> list[Command]:
    """What does not parse is passed over."""
    open_blocks = [Command("", (), [])]
    for command in _commands(text):
        if command.name == f"end{open_blocks[-1].name}" and open_blocks[1:]:
            open_blocks.pop()
            continue
        open_blocks[-1].body.append(command)
        if command.name in _BLOCKS and len(open_blocks) < _DEEPEST:
            open_blocks.append(command)
    return open_blocks[0].body


def _commands(text: str) -> Iterator[Command]:
    name, depth = "", 0
    words: list[Word] = []
    for token in _TOKEN.finditer(text):
        bare, quoted = token["bare"], token["quoted"] if token["bracket"] is None else token["bracket"]
        if not depth:
            name, depth, words = (name, 1, []) if bare == "(" else (bare or name, 0, [])
        elif (depth := depth + (bare == "(") - (bare == ")")) == 0:
            yield Command(name.lower(), tuple(words), [])
        elif bare or quoted is not None:
            words.append(Word(bare) if bare else Word(quoted, quoted=True))


def flattened(commands: Sequence[Command]) -> Iterator[Command]:
    for command in commands:
        yield from (command, *flattened(command.body))


def branches(command: Command) -> Iterator[tuple[Sequence[Word], list[Command]]]:
    """Of an `if`: each condition with its commands."""
    condition: Sequence[Word] = command.words
    body: list[Command] = []
    for each in command.body:
        if each.name in ("elseif", "else"):
            yield condition, body
            condition, body = each.words if each.name == "elseif" else [Word("TRUE")], []
        else:
            body.append(each)
    yield condition, body


def truth(value: str) -> bool | None:
    return None if UNKNOWN in value else not _FALSE.fullmatch(value)


def holds(words: Sequence[Word], look_up: Callable[[str], str | None]) -> bool | None:
    """None if it cannot be told. `look_up` gives None for a variable that is not known to be set."""
    if len(words) > _LONGEST_CONDITION:
        return None
    if at := _last_operator(words):  # AND binds no closer than OR
        sides, decisive = (
            (holds(words[:at], look_up), holds(words[at + 1 :], look_up)),
            words[at].text == "OR",
        )
        return decisive if decisive in sides else None if None in sides else not decisive

    def value_of(word: Word) -> str:
        value = None if word.quoted else look_up(word.text)
        return word.text if value is None else value

    match words:
        case [Word("NOT", False), *rest]:
            return None if (inner := holds(rest, look_up)) is None else not inner
        case [Word("(", False), *rest, Word(")", False)]:
            return holds(rest, look_up)
        case [Word("DEFINED", False), name]:
            return True if look_up(name.text) else None
        case [left, Word("STREQUAL", False), right] if left.quoted or look_up(left.text) is not None:
            return None if UNKNOWN in value_of(left) + value_of(right) else value_of(left) == value_of(right)
        case [word] if _TRUE.fullmatch(word.text) or _FALSE.fullmatch(word.text):
            return truth(word.text)
        case [word] if (value := look_up(word.text)) is not None:
            return truth(value)
    return None


def _last_operator(words: Sequence[Word]) -> int:
    """Where the last AND or OR outside parentheses stands, or 0."""
    depth = last = 0
    for at, word in enumerate(words):
        depth += (word == Word("(")) - (word == Word(")"))
        if not depth and word in (Word("AND"), Word("OR")):
            last = at
    return last
