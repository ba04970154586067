"""Cuts a stream of bytes into blocks that can be searched whole, and finds lines in them.

Python never sees most lines: a block is cleaned and searched by a few calls into C.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import Final, NamedTuple

from drywarp.system.files import decode_text

MARGIN: Final = 128 * 1024  # how much of its neighbours a block can see
REACH: Final = 4096  # how much of a very long line is read on each side of a match

# What CI systems put before each line. Both `re` and RE2 read this.
STAMP: Final = (
    r"(?:(?:[^\t\n]+\t[^\t\n]+\t)?\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.,\d]*Z?\]?(?: \d\d[OE][ +]| |$)"
    r"|\[?\d\d:\d\d:\d\d[.\d]*\]? |\(\d\d:\d\d:\d\d\) )?"
    r"(?:#\d+ \d+\.\d+ )?"  # Docker's BuildKit
    r"(?:(\d+): )?"  # the number of a test, from `ctest --verbose`
)
_STAMP: Final = re.compile(STAMP)
_ESCAPE: Final = re.compile(
    rb"\x1b(?:\[[0-?]*+[@-~](?:\x1b\[K|)"  # GCC follows each colour with an "erase"; one match is quicker
    rb"|[\]_][^\x07\x1b\n]*+(?:\x07|\x1b\\)"  # links, and Buildkite's times
    rb"|\(B)"
)
_WINDOWS_LINE_END: Final = re.compile(rb"\r\r?\n")
_BYTE_ORDER_MARK: Final = b"\xef\xbb\xbf"
_NO_BREAK_SPACE: Final = b"\xc2\xa0"


class Block(NamedTuple):
    """`data[start:end]` is the block's own. The rest is its margins."""

    data: bytes
    flat: bytes  # the same with \n for \r: a redrawn line is matched anew, but not counted
    start: int
    end: int
    offset: int  # of data[0] in the whole log
    first_line: int  # the number of the line at `start`

    def line_around(self, first: int, last: int) -> "Line":
        low, high = max(0, first - REACH), min(len(self.flat), last + REACH)
        end = self.flat.find(b"\n", last, high)
        return Line(self, self.flat.rfind(b"\n", low, first) + 1 or low, high if end < 0 else end)


class Line(NamedTuple):
    block: Block
    start: int
    end: int

    @property
    def position(self) -> int:
        return self.block.offset + self.start

    @property
    def end_position(self) -> int:
        return self.block.offset + self.end

    @property
    def number(self) -> int:
        data, origin = self.block.data, self.block.start
        return (
            self.block.first_line
            + data.count(b"\n", origin, self.start)
            - data.count(b"\n", self.start, origin)
        )

    def read(self) -> tuple[str, str | None]:
        """The text without its stamp, and the number of the test that printed it."""
        text = decode_text(self.block.flat[self.start : self.end])
        stamp = _STAMP.match(text)
        assert stamp  # every part is optional
        return text[stamp.end() :], stamp[1]

    @property
    def text(self) -> str:
        return self.read()[0].rstrip()

    def before(self) -> Iterator["Line"]:
        """The lines above, nearest first, as far as the margin goes."""
        line = self
        while line.start > 0:
            line = self.block.line_around(line.start - 1, line.start - 1)
            yield line

    def after(self) -> Iterator["Line"]:
        line = self
        while line.end + 1 < len(self.block.flat):
            line = self.block.line_around(line.end + 1, line.end + 1)
            yield line

    def surroundings(self, above: int, below: int) -> dict[int, str]:
        """The text of nearby lines by number. Of a redrawn line, it is what was drawn last."""
        nearby = [*reversed([*islice(self.before(), above)]), *islice(self.after(), below)]
        texts = {line.number: line.text for line in nearby} | {self.number: self.text}
        return dict(sorted(texts.items()))


def blocks(chunks: Iterable[bytes]) -> Iterator[Block]:
    """At least one block, without colours and with Unix line ends."""
    behind, offset, line = b"", 0, 1
    for own, ahead in pairwise(chain(map(_clean, _whole_lines(chunks)), [b""])):
        data = b"".join((behind, own, ahead[:MARGIN]))
        start, end = len(behind), len(behind) + len(own)
        yield Block(data, data.replace(b"\r", b"\n"), start, end, offset - start, line)
        behind, offset, line = data[max(0, end - MARGIN) : end], offset + len(own), line + own.count(b"\n")


def _whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Cuts after a line, or in a very long one at least not within a colour code."""
    held = b""
    for chunk in chunks:
        if len(held) > 2 * MARGIN:
            near_end = len(held) - REACH
            cut = held.rfind(b"\n", near_end) + 1 or max(held.rfind(b"\x1b", near_end), near_end)
            yield held[:cut]
            held = held[cut:]
        held += chunk
    yield held


def _clean(data: bytes) -> bytes:
    # Looking for one byte is many times quicker than replacing nothing.
    if b"\t" in data[:REACH]:  # `gh run view --log` has columns, and spells its escapes out
        data = data.replace(b"^[[", b"\x1b[")
    if b"\x1b" in data:
        data = _ESCAPE.sub(b"", data)
    if b"\r" in data:
        data = _WINDOWS_LINE_END.sub(b"\n", data)
    if _BYTE_ORDER_MARK[:1] in data:  # GitHub joins files that each start with one
        data = data.replace(_BYTE_ORDER_MARK, b"")
    if _NO_BREAK_SPACE[:1] in data:  # as in a log that was copied from a web page
        data = data.replace(_NO_BREAK_SPACE, b" ")
    return data
