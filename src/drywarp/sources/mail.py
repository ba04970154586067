"""The author and message of a patch, read from and written to a mail header."""

import email.errors
import email.header
import email.parser
import email.utils
import re
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Final

from drywarp.sources.patch import Authorship, Patch
from drywarp.system.files import decode_text, unix_line_ends
from drywarp.system.git import IDENTITY

# Only the tag that `git format-patch` adds. `[ROCm] Fix it` keeps its brackets.
_PATCH_TAG: Final = re.compile(r"^\[(?:[^\]]* )?PATCH(?:[ v][^\]]*)?\] ?")
_HEADER_LINE: Final = re.compile(r"From [0-9a-f]{40} |[A-Za-z][\w-]*: ")
_READS_AS_DIFF: Final = re.compile(r"^(?=diff --git |--- |\+\+\+ |@@ -|From [0-9a-f]{40} )", re.M)
_EPOCH: Final = datetime.fromtimestamp(0, UTC)


def read_authorship(patch: Patch) -> Authorship:
    """What a plain diff lacks is made up the same way each time, so that its commit's id is stable."""
    text = unix_line_ends(decode_text(patch.preambles[0])).lstrip()
    mail = email.parser.HeaderParser().parsestr(text if _HEADER_LINE.match(text) else "")
    is_mail = "Subject" in mail or "From" in mail
    name, address = _sender(mail.get("From") or mail.get("Author") or "")
    subject = _PATCH_TAG.sub("", _decoded(mail.get("Subject", ""))) or PurePosixPath(patch.name).stem
    body = str(mail.get_payload()) if is_mail else text
    body = re.sub(r"(?s)(.*)^---$.*", r"\1", body, flags=re.M).replace("\0", "").strip("\n").rstrip()
    return Authorship(
        name=name or address or IDENTITY[0],
        address=address or IDENTITY[1],
        date=_git_date(mail.get("Date", "")),
        message=f"{subject}\n\n{body}\n" if body else f"{subject}\n",
    )


def write_header(authorship: Authorship) -> bytes:
    """A header that `git am` reads, with nothing in it that varies: no commit id, count or git version."""
    seconds, zone = authorship.date.split()
    date = datetime.fromtimestamp(int(seconds), datetime.strptime(zone, "%z").tzinfo)
    name = authorship.name
    if re.search(r'[][()<>@,:;"\\]', name):
        name = f'"{email.utils.quote(name)}"'
    lines = [
        f"From {'0' * 40} Mon Sep 17 00:00:00 2001",
        f"From: {name} <{authorship.address}>",
        f"Date: {email.utils.format_datetime(date)}",
        f"Subject: [PATCH] {authorship.subject}",
    ]
    if not (authorship.name + authorship.message).isascii():
        lines += ["MIME-Version: 1.0", "Content-Type: text/plain; charset=UTF-8"]
        lines += ["Content-Transfer-Encoding: 8bit"]
    # Git would apply a diff that a message only quotes, unless it is indented.
    body = [_READS_AS_DIFF.sub(" ", authorship.body)] if authorship.body else []
    return "\n".join([*lines, "", *body, "---", ""]).encode()


def _sender(field: str) -> tuple[str, str]:
    match = re.fullmatch(r"(?s)\s*(.*?)\s*<([^<>]*)>\s*", field)
    name, address = (match[1], match[2]) if match else ("", field) if "@" in field else (field, "")
    name, address = (re.sub(r"[<>\n\0]", "", _decoded(email.utils.unquote(part))) for part in (name, address))
    return name, address


def _decoded(field: str) -> str:
    """Unfolds a header field and decodes its RFC 2047 words, leaving raw UTF-8 as it is."""

    def words(match: re.Match[str]) -> str:
        try:
            return str(email.header.make_header(email.header.decode_header(match[0])))
        except (LookupError, ValueError, email.errors.HeaderParseError):
            return match[0]

    word = r"=\?[\w-]+\?[bBqQ]\?[^?\s]*\?="
    return re.sub(rf"{word}(?:\s+{word})*", words, re.sub(r"\n[ \t]+", " ", field)).strip()


def _git_date(field: str) -> str:
    try:
        date = email.utils.parsedate_to_datetime(field)
    except (ValueError, OverflowError):
        date = _EPOCH
    date = max(_EPOCH, date if date.tzinfo else date.replace(tzinfo=UTC))
    return f"{int(date.timestamp())} {date:%z}"
