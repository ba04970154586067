"""The rule that the project's pre-commit hooks pass on the changed files."""

import os
import re
import shlex
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from drywarp.plan.changes import repository, top_folder
from drywarp.plan.policy.subject import Answer, Fault, Result, Subject, UncheckedError, answer_from
from drywarp.system import process
from drywarp.system.errors import MissingToolError
from drywarp.system.files import write_atomically
from drywarp.system.text import counted

_CONFIG: Final = ".pre-commit-config.yaml"
_FILES_AT_ONCE: Final = 2000  # within any limit on a command line
_SECONDS: Final = 1800
_FAILED_HOOK: Final = re.compile(r"\.Failed\n- hook id: (\S+)\n(?:- .*\n)*\s*(.*)")


def pre_commit(subject: Subject) -> Answer:
    top = top_folder(repository(subject.manifest.root))
    if not (top / _CONFIG).exists():
        return Answer(Result.OFF, f"there is no {_CONFIG}")
    changes = subject.known_changes()
    paths = (Path(os.path.normpath(changes.git.folder / path)) for path in changes.paths)
    files = [path for path in paths if os.path.lexists(path)]
    again = shlex.join(["pre-commit", "run", "--from-ref", changes.bases[0][:12], "--to-ref", "HEAD"])
    faults: dict[str, Fault] = {}
    for start in range(0, len(files), _FILES_AT_ONCE):
        for hook, said in _failed_hooks(top, files[start : start + _FILES_AT_ONCE]):
            detail = (
                "" if re.search(r"\.{3}.*(Passed|Failed|Skipped)$", said) or not said else f": {said[:200]}"
            )
            faults.setdefault(
                hook, Fault(f"the hook {hook} fails{detail}", f"run `{again}`, and commit the result")
            )
    return answer_from(faults.values(), f"the hooks pass on {counted(len(files), 'file')}")


def _failed_hooks(top: Path, files: Sequence[Path]) -> list[tuple[str, str]]:
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), sysconfig.get_path("scripts")])
    arguments = ["pre-commit", "run", "--color=never", "--files", *map(str, files)]
    chunks: list[bytes] = []
    try:
        with _unchanged(files):
            ended = process.run(
                arguments,
                cwd=top,
                env={**os.environ, "PATH": path},
                seconds=_SECONDS,
                on_output=chunks.append,
            )
    except MissingToolError as error:
        raise UncheckedError(str(error)) from error
    output = b"".join(chunks).decode(errors="replace")
    failed = _FAILED_HOOK.findall(output)
    if ended.limit or (ended.code and not failed):
        said = f"it ran out of {ended.limit}" if ended.limit else " ".join(output.split())[-300:]
        raise UncheckedError(f"pre-commit did not finish: {said}")
    return failed if ended.code else []


@contextmanager
def _unchanged(files: Sequence[Path]) -> Iterator[None]:
    """Formatters rewrite what they check, and a check must leave a person's files as they were."""
    before = {file: file.read_bytes() for file in files if file.is_file()}
    try:
        yield
    finally:
        for file, data in before.items():
            if not file.is_file() or file.read_bytes() != data:
                write_atomically(file, data)
