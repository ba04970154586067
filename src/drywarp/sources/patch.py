"""One patch file: a mail or a plain diff. The file keeps its bytes."""

import binascii
import codecs
import re
from itertools import pairwise
from typing import Final

import msgspec

from drywarp.system.files import decode_text, wide_encoding

_DIFF_START: Final = re.compile(rb"^diff --git |^(?:Index: .*\n=+\r?\n)?(?:diff .*\n)?--- .*\n\+\+\+ ", re.M)
_MAIL_START: Final = re.compile(rb"^(?=From [0-9a-f]{40} Mon Sep 17 00:00:00 2001)", re.M)
# No tool that writes a diff puts a CR after these lines, or has no LF at all.
_CONVERTED: Final = re.compile(rb"^(?:diff --git |@@ -\d).*\r$|\A[^\n]*+\n?\Z", re.M)
_ENCODED_BODY: Final = re.compile(rb"^Content-Transfer-Encoding: *(?:base64|quoted-printable)", re.M | re.I)


class Authorship(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    address: str
    date: str  # as git stores it: "1700000000 +0100"
    message: str

    @property
    def subject(self) -> str:
        return " ".join(self.message.partition("\n\n")[0].split("\n")).strip()

    @property
    def body(self) -> str:
        return self.message.partition("\n\n")[2].strip("\n")

    def says_the_same_as(self, other: "Authorship") -> bool:
        """An amended commit has had its white space tidied, and may have a new date."""
        mine, theirs = ((each.name, each.address, each.message.split()) for each in (self, other))
        return mine == theirs


class Patch(msgspec.Struct, frozen=True, kw_only=True):
    name: str  # relative to the patch folder
    data: bytes
    strip: int = 1  # as in `patch -p1`

    @property
    def content(self) -> bytes:
        """The file as git can read it, without what an editor, a checkout or a mail program did to it."""
        content = self._decoded
        if self.was_converted:  # a CR within a line is content, unless it is the only line end that there is
            content = re.sub(rb"\r?\r\n" if b"\n" in content[:-1] else rb"\r\n?", b"\n", content)
        return content if content.endswith(b"\n") else content + b"\n"

    @property
    def was_converted(self) -> bool:
        """Whether the file's own line ends were changed, as against its hunks being for a file with CRLF."""
        return b"\r" in self.data and bool(_CONVERTED.search(self._decoded))

    @property
    def _decoded(self) -> bytes:
        if wide_encoding(self.data):
            return decode_text(self.data).encode()
        data = self.data.removeprefix(codecs.BOM_UTF8)
        header, *rest = re.split(rb"\r?\n\r?\n", data, maxsplit=1)
        if rest and (encoding := _ENCODED_BODY.search(header)):
            decode = binascii.a2b_base64 if encoding[0].endswith(b"64") else binascii.a2b_qp
            try:
                body = decode(rest[0])
            except ValueError:
                return data
            return _ENCODED_BODY.sub(b"Content-Transfer-Encoding: 8bit", header) + b"\n\n" + body
        return data

    @property
    def preambles(self) -> list[bytes]:
        """What stands before the diff, for each mail in the file."""
        parts = [part for part in _MAIL_START.split(self.content) if part.strip()] or [b""]
        return [part[: start.start()] if (start := _DIFF_START.search(part)) else part for part in parts]

    @property
    def diff(self) -> bytes:
        content = self.content
        return content[start.start() :] if (start := _DIFF_START.search(content)) else b""

    @property
    def sections(self) -> list[bytes]:
        """The content, cut so that no part has the hunks of two files."""
        content = self.content
        cuts = [0, *(start.start() for start in _DIFF_START.finditer(content)), len(content)]
        return [content[start:end] for start, end in pairwise(cuts)]

    def holding(self, data: bytes) -> "Patch":
        return msgspec.structs.replace(self, data=data)
