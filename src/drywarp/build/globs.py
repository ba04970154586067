"""Patterns for files among a component's outputs."""

import glob
import os
from pathlib import Path

from drywarp.system.errors import nearest


def matching(out: Path, pattern: str) -> list[Path]:
    """The paths are relative to the working folder, as reports show them."""
    names = glob.glob(pattern, root_dir=out, recursive=True)  # noqa: PTH207, it also takes absolute patterns
    if not names and pattern and (out / pattern).exists():
        names = [pattern]
    return [Path(os.path.relpath(out / name)) for name in sorted(set(names)) if (out / name).exists()]


def no_match(out: Path, pattern: str) -> str:
    files = [str(Path(folder, name).relative_to(out)) for folder, _, names in os.walk(out) for name in names]
    same_name = [file for file in files if Path(file).match(Path(pattern).name or "*")]
    close = min(same_name) if same_name else nearest(pattern, files)
    hint = f'; did you mean "{close}"?' if close else "" if files else ", which is empty"
    return f'"{pattern}" matches nothing in {os.path.relpath(out)}{hint}'
