"""Gives a patch's hunks the line ends and the encoding of the file that they change.

An editor or a checkout that converts a patch file loses both, and only the patched file still shows them.
"""

import re
from contextlib import suppress
from typing import Final

from drywarp.system.files import decode_text

_HUNK_LINE: Final = re.compile(rb"(?<=\n)([ +-].*|)\n(?!\\ )")  # but not one that git marks as having no end


def with_crlf(section: bytes) -> bytes:
    header, mark, hunks = section.partition(b"\n@@ ")
    return header + mark + _HUNK_LINE.sub(lambda line: (line[1] or b" ") + b"\r\n", hunks)


def encoded_like(section: bytes, file: bytes) -> bytes:
    """A file that is all ASCII shows no encoding, and the patch's own bytes then stand."""
    header, mark, hunks = section.partition(b"\n@@ ")
    if not file.isascii():
        is_utf8 = file.decode(errors="replace").encode() == file
        with suppress(UnicodeEncodeError):
            hunks = decode_text(hunks).encode("utf-8" if is_utf8 else "latin-1")
    return header + mark + hunks
