"""The `KEY=commit` line that repeats a pin for scripts that do not read the lock."""

import re
from pathlib import Path
from typing import NamedTuple

from drywarp.system.errors import DrywarpError
from drywarp.system.files import read_bytes, wide_encoding


class MirrorLine(NamedTuple):
    path: Path
    key: str

    def value(self) -> str | None:
        """What a shell that read the file would see: the last assignment wins."""
        data = read_bytes(self.path) if self.path.exists() else b""
        values = [match["value"] for match in self._pattern.finditer(_text(data))]
        return values[-1] if values else None

    def updated(self, data: bytes, commit: str) -> bytes:
        """The file with only the value changed: quotes, comments, line ends and encoding stay."""
        text, found = self._pattern.subn(lambda match: match["lead"] + commit, _text(data))
        if not found:
            end = "\r\n" if "\r\n" in text else "\n"
            text += f"{end if text and not text.endswith(end) else ''}{self.key}={commit}{end}"
        return text.encode(_encoding(data), "surrogatepass")

    @property
    def _pattern(self) -> re.Pattern[str]:
        if not re.fullmatch(r"\w[\w.-]*", self.key, re.ASCII):
            raise DrywarpError(f'"{self.key}" is no mirror key', hint="use letters, digits and _")
        lead = (
            rf"(?:^|(?<=\r))(?:\ufeff|\xef\xbb\xbf)?[ \t]*(?:export[ \t]+)?{re.escape(self.key)}[ \t]*[:?]?="
        )
        return re.compile(rf"""(?P<lead>{lead}(?:[ \t]+(?![\s#]))?["']?)(?P<value>[^\s"'#;]*)""", re.M)


def _text(data: bytes) -> str:
    return data.decode(_encoding(data), "surrogatepass")


def _encoding(data: bytes) -> str:
    """One that gives the same bytes back. Latin-1 does so for UTF-8 too, and the key is ASCII."""
    return (None if len(data) % 2 else wide_encoding(data)) or "latin-1"
