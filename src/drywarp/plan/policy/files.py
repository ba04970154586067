"""The rules about the files that a pull request changes."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Final

from drywarp.plan.changes import Changes, answer
from drywarp.plan.patterns import matcher
from drywarp.plan.policy.subject import Answer, Fault, Result, Subject, UncheckedError, answer_from
from drywarp.system.files import decode_text
from drywarp.system.text import counted, some

_MARKS: Final = ("TODO", "FIXME")
# As a note to oneself is written: opening a comment or a line, or with a colon or an owner after it.
_WORD: Final = f"(?:{'|'.join(_MARKS)})"
_MARK: Final = re.compile(
    rf"^{_WORD}\b(?!\s*[=,])|(?:[#;*%!@]|//|--)\s*{_WORD}\b(?!\s*=)|(?<![\w.`\"']){_WORD}[:(]"
)
_PROPOSAL: Final = re.compile(r"openspec/changes/(?!archive/)([^/]+)/specs/(.+)/[^/]+", re.DOTALL)


def forbidden_files(subject: Subject) -> Answer:
    changes, patterns = subject.known_changes(), subject.policy.forbidden
    forbidden = matcher(tuple(pattern.lower() for pattern in patterns))
    fix = "take it out of the branch's history; if it held a secret, replace the secret"
    faults = (
        Fault(f"{path} is a forbidden kind of file", fix, path)
        for path in sorted(changes.added)
        if forbidden(path.lower())
    )
    return answer_from(faults, f"none among {counted(len(changes.added), 'new file')}")


def tests(subject: Subject) -> Answer:
    changes, policy = subject.known_changes(), subject.policy
    is_code, is_test, ignored = map(matcher, (policy.code, policy.tests, subject.manifest.plan.ignore))
    present = [path for path in changes.paths if path not in changes.deleted]
    if not (code := [path for path in present if is_code(path) and not (is_test(path) or ignored(path))]):
        return Answer(Result.PASSED, "no code changed")
    tested = [path for path in present if is_test(path) and not path.lower().endswith((".md", ".rst"))]
    fault = Fault(f"{some(code, 3)} changed, and no test did", "add or change a test", code[0])
    return answer_from([] if tested else [fault], f"{some(tested, 3)} changed too")


def todo(subject: Subject) -> Answer:
    changes = subject.known_changes()
    notes = [note for note in _notes(changes) if not subject.ticket_in(note[2])]
    old = _old_lines(changes) if notes else Counter()
    faults = []
    for path, number, line in notes:
        old[line] -= 1  # one that only moved is not new
        if old[line] < 0:
            fix = "put a ticket on that line, or do it now"
            faults.append(
                Fault(f"{path}:{number} adds a note with no ticket: {line[:120]}", fix, path, number)
            )
    return answer_from(faults, "no new one lacks a ticket")


def proposals(subject: Subject) -> Answer:
    covering: dict[str, dict[str, str]] = defaultdict(dict)
    root = subject.manifest.root
    for file in sorted((root / "openspec" / "changes").glob("*/specs/**/*")):
        if file.is_file() and (found := _PROPOSAL.fullmatch(path := str(file.relative_to(root)))):
            covering[found[2]][found[1]] = path
    faults = (
        Fault(
            f"the active proposals {some(list(names))} all cover the spec {spec}",
            "merge them into one, or archive the one that is done",
            next(reversed(names.values())),
        )
        for spec, names in covering.items()
        if len(names) > 1
    )
    active = {name for names in covering.values() for name in names}
    return answer_from(faults, f"no overlap among {counted(len(active), 'active proposal')}")


def _notes(changes: Changes) -> Iterator[tuple[str, int, str]]:
    for path in changes.paths:
        file = changes.git.folder / path
        if file.is_symlink() or not file.is_file():
            continue
        text = decode_text(file.read_bytes())
        if "\0" in text or not any(mark in text for mark in _MARKS):
            continue
        is_patch = path.endswith((".patch", ".diff"))  # its other lines are upstream's
        for number, line in enumerate(text.split("\n"), 1):
            if _MARK.search(line.strip()) and (not is_patch or line.startswith("+")):
                yield path, number, line.strip()


def _old_lines(changes: Changes) -> Counter[str]:
    base, changed = changes.bases[0], set(changes.paths)
    words = (part for mark in _MARKS for part in ("-e", mark))
    listed = changes.git.attempt(
        "grep", "-l", "-z", "--no-color", "--full-name", "-F", *words, base, "--", ":/"
    )
    if listed.returncode > 1:
        raise UncheckedError(str(changes.git.failure(listed)))
    folder = answer(changes.git, "rev-parse", "--show-prefix") or ""
    names = (name.removeprefix(f"{base}:") for name in os.fsdecode(listed.stdout).split("\0")[:-1])
    paths = changed.intersection(os.path.relpath(f"/{name}", f"/{folder}") for name in names)
    texts = (decode_text(changes.before(path)[0] or b"") for path in paths)
    return Counter(line.strip() for text in texts for line in text.split("\n"))
