"""One patch file: a mail or a plain diff. Its bytes are never normalised."""

import binascii
import codecs
import re
from typing import Final

import msgspec

from drywarp.system.files import decode_text

_DIFF_START: Final = re.compile(rb"^diff --git |^(?:Index: .*\n=+\r?\n)?(?:diff .*\n)?--- .*\n\+\+\+ ", re.M)
_MAIL_START: Final = re.compile(rb"^(?=From [0-9a-f]{40} Mon Sep 17 00:00:00 2001)", re.M)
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
        """The file as git can read it: without a byte-order mark or a mail's transfer encoding."""
        if self.data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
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
    def has_crlf_headers(self) -> bool:
        """Whether the whole file was converted, as against its hunks being for a file with CRLF."""
        return bool(re.search(rb"^\+\+\+ .*\r\n@@ .*\r$", self.diff, re.M))

    def holding(self, data: bytes) -> "Patch":
        return msgspec.structs.replace(self, data=data)
