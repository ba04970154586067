"""The `KEY=commit` line that repeats a pin for scripts that do not read the lock."""

import codecs
import re
from pathlib import Path
from typing import NamedTuple

from drywarp.system.errors import DrywarpError


class MirrorLine(NamedTuple):
    path: Path
    key: str

    def value(self) -> str | None:
        """What a shell that read the file would see: the last assignment wins."""
        data = self.path.read_bytes() if self.path.exists() else b""
        values = [match["value"] for match in self._pattern.finditer(data.decode(_encoding(data)))]
        return values[-1] if values else None

    def updated(self, data: bytes, commit: str) -> bytes:
        """The file with only the value changed: quotes, comments, line ends and encoding stay."""
        text, found = self._pattern.subn(lambda match: match["lead"] + commit, data.decode(_encoding(data)))
        if not found:
            end = "\r\n" if "\r\n" in text else "\n"
            text += f"{end if text and not text.endswith(end) else ''}{self.key}={commit}{end}"
        return text.encode(_encoding(data))

    @property
    def _pattern(self) -> re.Pattern[str]:
        if not re.fullmatch(r"\w[\w.-]*", self.key, re.ASCII):
            raise DrywarpError(f'"{self.key}" is no mirror key', hint="use letters, digits and _")
        lead = rf"^(?:\ufeff|\xef\xbb\xbf)?[ \t]*(?:export[ \t]+)?{re.escape(self.key)}[ \t]*[:?]?="
        return re.compile(rf"""(?P<lead>{lead}(?:[ \t]+(?![\s#]))?["']?)(?P<value>[^\s"'#;]*)""", re.M)


def _encoding(data: bytes) -> str:
    """One that gives the same bytes back. Latin-1 does so for UTF-8 too, and the key is ASCII."""
    wide = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    return "latin-1" if len(data) % 2 else wide.get(data[:2], "latin-1")
