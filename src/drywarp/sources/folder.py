"""A folder of patches: `*.patch` in name order, or in the order of its `series` file."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Final, Self

import msgspec

from drywarp.sources.address import path_inside
from drywarp.sources.patch import Patch
from drywarp.system.errors import DrywarpError, did_you_mean
from drywarp.system.files import decode_text, read_bytes, unix_line_ends

SERIES: Final = "series"
# quilt's syntax: a name, options and a comment. Here a name may also hold spaces.
_SERIES_LINE: Final = re.compile(r"\s*(?P<name>[^#\s].*?)(?P<options>(?:\s+-\w+(?: \d+)?)*)(?:\s+#.*)?\s*")
Writes = dict[Path, bytes | None]  # None removes the file


class PatchFolder(msgspec.Struct, frozen=True, kw_only=True):
    path: Path
    patches: tuple[Patch, ...]
    series: str | None  # the file's text

    @classmethod
    def read(cls, path: Path, root: Path) -> Self:
        series = decode_text(read_bytes(path / SERIES)) if (path / SERIES).is_file() else None
        names = sorted(file.name for file in path.iterdir()) if path.exists() else []
        if series is None:
            entries = [(name, 1) for name in names if _is_patch(name)]
        else:
            entries = [entry for line in _lines(series) if (entry := _series_entry(line, path))]
        patches: dict[str, Patch] = {}
        for name, strip in entries:
            if name.startswith(("-", "/")) or ".." in Path(name).parts:
                message = f'the patch "{name}" in {path} is refused'
                raise DrywarpError(message, hint="its name may not start with - or lead out of that folder")
            file = path_inside(root, str(path / name), "the patch")  # a link may lead to another stack
            if name in patches:
                raise DrywarpError(f"{path / SERIES} lists {name} twice", hint="remove one of the lines")
            if not file.is_file():
                raise DrywarpError(f'there is no patch "{name}" in {path}', hint=did_you_mean(name, names))
            patches[name] = Patch(name=name, data=read_bytes(file), strip=strip)
        return cls(path=path, patches=tuple(patches.values()), series=series)

    def left_out(self) -> list[str]:
        """Patches that are not in the stack, nor in a comment of `series`, and so were perhaps meant to be."""
        names = sorted(file.name for file in self.path.iterdir()) if self.path.is_dir() else []
        mentioned = {patch.name for patch in self.patches}
        return [
            name
            for name in names
            if _is_patch(name, (".patch", ".diff"))
            and name not in mentioned
            and name not in (self.series or "")
        ]

    def unlisted(self) -> list[str]:
        """Those that are left out by a `series` file."""
        return self.left_out() if self.series is not None else []

    def writes_for(self, patches: Sequence[Patch]) -> Writes:
        """The least change to the folder that makes it hold `patches`."""
        old, new = ({patch.name: patch.data for patch in stack} for stack in (self.patches, patches))
        writes: Writes = {self.path / name: None for name in old if name not in new}
        writes |= {self.path / name: data for name, data in new.items() if old.get(name) != data}
        for name in (name for name in new if name not in old and os.path.lexists(self.path / name)):
            raise DrywarpError(
                f"{self.path / name} is not part of the stack, and a patch would overwrite it",
                hint="rename or remove that file, or reword the commit",
            )
        if self.series is not None and list(old) != list(new):
            writes[self.path / SERIES] = os.fsencode(self._series_for(list(new)))
        return writes

    def _series_for(self, names: list[str]) -> str:
        """Comments stay where they are, and a patch keeps its line as it was typed."""
        text = self.series or ""
        end = "\r\n" if "\r\n" in text else "\n"
        lines = [(line, (_series_entry(line, self.path) or [None])[0]) for line in _lines(text)]
        typed = {name: line for line, name in lines if name}
        waiting = iter(typed.get(name, name) for name in names)
        kept = [line if not name else next(waiting) for line, name in lines if not name or name in names]
        return "".join(line + end for line in (*kept, *waiting))


def _lines(text: str) -> list[str]:
    """`splitlines` would also cut a comment at the byte that Windows saves for an ellipsis."""
    return unix_line_ends(text).removesuffix("\n").split("\n") if text else []


def _is_patch(name: str, suffixes: tuple[str, ...] = (".patch",)) -> bool:
    return name.lower().endswith(suffixes) and not name.startswith(".")


def _series_entry(line: str, folder: Path) -> tuple[str, int] | None:
    match = _SERIES_LINE.fullmatch(line)
    if not match:
        return None
    option = re.fullmatch(r"(?:\s+-p ?(\d))?", match["options"])
    if not option:
        message = f'{folder / SERIES}: "{line.strip()}" has an option that drywarp does not know'
        raise DrywarpError(message, hint="only -p0 to -p9 may follow a patch's name")
    return match["name"].removeprefix("./"), int(option[1] or 1)
