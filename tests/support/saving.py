"""The ways in which editors and systems save the same text."""

import codecs


def _crlf(text):
    return text.replace("\n", "\r\n")


SAVED_AS = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: _crlf(text).encode(),
    "crlf twice": lambda text: _crlf(_crlf(text)).encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: _crlf(text).encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-le"),
    "latin-1": lambda text: text.encode("latin-1"),
    "latin-1 after a mark": lambda text: codecs.BOM_UTF8 + text.encode("latin-1"),
    "blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
    "no last line end": lambda text: text.removesuffix("\n").encode(),
}
