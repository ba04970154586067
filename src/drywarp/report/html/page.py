"""Puts the page together: the command's JSON, what only the page shows, and the scripts that draw both."""

import base64
import hashlib
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from html import escape
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Final

import msgspec

from drywarp.report.html.binaries import Unaudited, codes_of
from drywarp.report.html.disassembly import Disassembly
from drywarp.report.html.pictures import picture_of
from drywarp.report.html.sources import Sources
from drywarp.report.json import encode, outcome_document
from drywarp.report.terminal import usual_summary
from drywarp.results.kernels import KernelRow
from drywarp.results.outcome import Outcome
from drywarp.system.text import printable
from drywarp.toolchain.demangle import demangle

# They are joined into one module, so each sees what those before it define.
_SCRIPTS: Final = ("dom", "jobs", "timeline", "code", "picture", "findings", "resources", "coverage", "main")


class Occasion(msgspec.Struct, frozen=True, kw_only=True):
    command: str  # its name alone, since its arguments may hold secrets
    started: float  # seconds since 1970
    summary: str | None = None  # replaces the usual words after the status
    mask: Callable[[str], str] = str  # hides secrets in the source that is quoted


class _View(msgspec.Struct, frozen=True, array_like=True):
    """How one finding is shown, as places in the table of parts. Findings often share these."""

    source: tuple[int, ...]
    code: tuple[int, ...]
    picture: int | None


def html(outcome: Outcome, further: Mapping[str, object], occasion: Occasion) -> bytes:
    """`further` holds the command's own keys, as for its JSON."""
    data = {"report": outcome_document(outcome, further), "page": _extras(outcome, further, occasion)}
    style, script = _asset("page.css"), "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    words = {
        "status": outcome.status,
        "summary": occasion.summary or usual_summary(outcome),
        "command": f"drywarp {occasion.command}".strip(),
        "project": Path.cwd().name,
        "version": version("drywarp"),
    }
    page = Template(_asset("page.html")).substitute(
        {name: escape(printable(text)) for name, text in words.items()},
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        # With no "<" in it, no text can end the element or open a comment.
        data=encode(data).replace(b"<", rb"\u003c").decode(),
    )
    return page.encode()


def _extras(outcome: Outcome, further: Mapping[str, object], occasion: Occasion) -> dict[str, object]:
    ended = time.time()
    disassembly, unaudited, sources = (
        Disassembly(outcome.findings),
        Unaudited(outcome),
        Sources(occasion.mask),
    )
    for code in codes_of([*disassembly.places, *unaudited.places]):
        disassembly.see(code)
        unaudited.see(code)

    parts: dict[Hashable, int] = {}

    def number(part: Hashable) -> int:
        return parts.setdefault(part, len(parts))

    # File by file, so that each is read once however the findings are ordered.
    by_file = sorted(
        enumerate(outcome.findings), key=lambda pair: [site.file or "" for site in pair[1].sites]
    )
    quoted = {index: tuple(map(number, sources.excerpts(finding))) for index, finding in by_file}
    views = [
        _View(
            source=quoted[index],
            code=tuple(map(number, disassembly.excerpts(index))),
            picture=number(picture) if (picture := picture_of(finding)) else None,
        )
        for index, finding in enumerate(outcome.findings)
    ]
    kernels = outcome.kernels or unaudited.rows
    return {
        "command": occasion.command,
        "started": occasion.started,
        "ended": ended,
        "views": views,
        "parts": list(parts),
        "kernels": None if further.get("kernels") else kernels,
        "names": _demangled(outcome, kernels),
    }


def _demangled(outcome: Outcome, kernels: Iterable[KernelRow]) -> list[tuple[str, str]]:
    symbols = {
        *(row.name for row in kernels),
        *(each.kernel for each in outcome.coverage.runs),
        *(finding.kernel or "" for finding in outcome.findings),
        *(site.function or "" for finding in outcome.findings for site in finding.sites),
    }
    return [(symbol, name) for symbol in sorted(symbols) if (name := demangle(symbol)) != symbol]


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
