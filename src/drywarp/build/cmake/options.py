"""Finds the options that had no effect. CMake exits 0 on all of them, and warns about few."""

import re
from collections.abc import Iterable
from typing import Final

from drywarp.build.cmake.evidence import BUILD_TYPE, Configured, Verdict
from drywarp.build.cmake.probe import Statement
from drywarp.build.cmake.tree import Cache
from drywarp.build.cmake.values import carries, is_boolean, is_false, is_same
from drywarp.system.errors import did_you_mean, nearest

_DECLARATIONS: Final = frozenset({"option", "cmake_dependent_option", "mark_as_advanced"})
_CONDITIONS: Final = frozenset({"if", "elseif", "while"})
_LEAVES_THE_CHOICE: Final = re.compile(r"auto\w*|default|detect|all|native|all-major", re.IGNORECASE)
_FOR_A_LANGUAGE: Final = re.compile(r"CMAKE_(C|CXX|CUDA|HIP|Fortran|ASM)_(ARCHITECTURES|FLAGS)\w*")
_LINES_TO_A_SEARCH: Final = 15


class Option:
    """One option, and the questions to ask about it. Each returns a verdict if it had no effect."""

    def __init__(self, name: str, value: str, configured: Configured) -> None:
        self.name, self.value, self._configured = name, value, configured
        self._observed = configured.observed
        self._entry = configured.cache.get(name)
        self._mentions = self._observed.mentions[name]
        self._accesses = self._observed.accesses[name]
        self._reads = [each for each in self._accesses if not each.written and not _declares(each.statement)]
        self._uses = [each for each in self._reads if not _prints(each.statement, name)]

    def verdict(self) -> Verdict | None:
        questions = (self._overwritten, self._shadowed, self._lost, self._not_a_choice, self._not_boolean)
        return next(filter(None, (ask() for ask in (*questions, self._only_defined, self._unread))), None)

    def _carries(self, value: str | None) -> bool:
        return value is not None and carries(value, self.value, self._configured.cwd)

    def _was_used(self) -> bool:
        return any(self._carries(use.value) for use in self._uses) or any(
            self._reads_unwatched(each) and each.cmd != "message" for each in self._mentions
        )

    def _was_refined(self, write: Statement | None) -> bool:
        """The project made the new value from the one given, as when it resolves AUTO or maps a name."""
        if _LEAVES_THE_CHOICE.fullmatch(self.value):
            return self._was_used()
        return write is not None and write.expands(self.name) and not is_boolean(self.value)

    def _assignments(self) -> list[Statement]:
        """The project's statements that set it by name, and those that the watch saw set it."""
        named = [
            each
            for each in self._mentions
            if self._observed.in_project(each) and each.cmd in ("set", "unset") and each.args[0] == self.name
        ]
        return named or [each.statement for each in self._accesses if each.written]

    def _overwritten(self) -> Verdict | None:
        if self._entry is None and self._was_used():
            return None  # a project may consume an option
        if self._entry and self._carries(self._entry.value):
            return None
        in_cache = [each for each in self._assignments() if "CACHE" in each.args]
        forcing = [each for each in in_cache if each.cmd == "unset" or {"FORCE", "INTERNAL"} & {*each.args}]
        write = forcing[-1] if forcing else None
        if self._was_refined(write):
            return None
        if self._entry is None or (write and write.cmd == "unset"):
            return Verdict("unset", "the project unsets it in the cache", "remove that unset()", write)
        how = "INTERNAL, which implies FORCE" if write and "INTERNAL" in write.args else "FORCE"
        cause = f'the project overwrites it in the cache with "{self._entry.value}" ({how})'
        return Verdict("forced", cause, "make the project keep a value that was given", write)

    def _shadowed(self) -> Verdict | None:
        final = self._configured.final(self.name)
        if self._entry is None or not self._carries(self._entry.value):
            return None
        if self._carries(final):  # then only a subfolder or a function can have hidden it
            if not self._uses or self._was_used():
                return None
            final = self._uses[-1].value
        writes = [each for each in self._assignments() if "CACHE" not in each.args]
        writes += [
            each.statement for each in self._accesses if each.written and not self._carries(each.value)
        ]
        write = writes[-1] if writes else None
        if self._was_refined(write):
            return None
        if dependent := next((each for each in self._mentions if each.cmd == "cmake_dependent_option"), None):
            condition = "".join(dependent.args[3:4])
            cause = f'it depends on "{condition}", which is false, so it is {final}'
            return Verdict("dependent", cause, f"make {condition} true", dependent)
        if write and is_false(final or "") and (missing := self._failed_search(write)):
            cause = f"the project switches it off because {missing.cmd}({missing.args[0]}) found nothing"
            return Verdict("not-found", cause, f"install {missing.args[0]}, or say where it is", write)
        cause = f'the project hides it with a variable of the same name, set to "{final or ""}"'
        return Verdict("shadowed", cause, f"guard that statement with if(NOT DEFINED {self.name})", write)

    def _failed_search(self, write: Statement) -> Statement | None:
        near = (
            search
            for search in reversed(self._observed.searches)
            if search.file == write.file and 0 <= write.line - search.line <= _LINES_TO_A_SEARCH
        )
        return next(near, None) if self._was_used() else None

    def _lost(self) -> Verdict | None:
        """Flags, or a build type, that each folder with code replaces for itself."""
        writes = [
            each for each in self._assignments() if "CACHE" not in each.args and not each.expands(self.name)
        ]
        if self.name == BUILD_TYPE:
            of_type = f"_FLAGS_{self.value.upper()}"
            flags = [value for name, value in self._observed.final.items() if name.endswith(of_type)]
        else:
            flags = [self.value] if re.fullmatch(r"CMAKE_(C|CXX|CUDA|HIP)_FLAGS", self.name) else []
        commands = [set(command.text.split()) for command in self._configured.commands]
        plain = [{word for word in each.split() if re.fullmatch(r"[\w=+,./-]+", word)} for each in flags]
        if writes and commands and plain and not any(each <= words for each in plain for words in commands):
            cause = "the project replaces it, so that it reaches no compile command"
            return Verdict("shadowed", cause, "make that statement keep the value that was given", writes[-1])
        return None

    def _not_a_choice(self) -> Verdict | None:
        listed = self._configured.cache.get(f"{self.name}-STRINGS")
        choices = listed.value.split(";") if listed and listed.value and self.value else []
        folds_case = self.name == BUILD_TYPE or any(
            each.cmd == "string" and each.args[0] in ("TOUPPER", "TOLOWER") for each in self._mentions
        )
        for part in self.value.split(";") if choices else ():
            if part not in choices and not (
                (folds_case or is_boolean(part)) and any(is_same(part, each) for each in choices)
            ):
                cause = f"it must be one of {', '.join(choices)}"
                return Verdict("not-a-choice", cause, did_you_mean(part, choices))
        return None

    def _not_boolean(self) -> Verdict | None:
        if not self._entry or self._entry.type != "BOOL" or is_boolean(self.value) or self.value.isdigit():
            return None
        compared = any(
            {"STREQUAL", "MATCHES"} & {*each.args} or each.cmd == "string" for each in self._mentions
        )
        if compared or f"{self.name}-STRINGS" in self._configured.cache:
            return None
        cause = "it is a switch, and CMake takes any word that it does not know as true"
        return Verdict("not-boolean", cause, "write ON or OFF")

    def _tests_defined(self, statement: Statement) -> bool:
        pairs = zip(statement.args, statement.args[1:], strict=False)
        tested = {name for word, name in pairs if word == "DEFINED"}
        return statement.cmd in _CONDITIONS and bool(tested & {self.name, f"CACHE{{{self.name}}}"})

    def _reads_unwatched(self, statement: Statement) -> bool:
        """Reads that the watch cannot see: before project(), or straight from the cache."""
        text = " ".join(statement.args)
        if f"$CACHE{{{self.name}}}" in text or (
            statement.cmd == "get_property" and "VALUE" in statement.args
        ):
            return True
        if self.name in self._observed.watched and statement not in self._observed.unwatched:
            return False
        if statement.cmd in _CONDITIONS:
            return statement.expands(self.name) or statement.args.count(self.name) > self._tests_defined(
                statement
            )
        assigns = statement.cmd in ("set", "unset", "set_property") or _declares(statement)
        return statement.expands(self.name) or (not assigns and self.name in statement.args)

    def _only_defined(self) -> Verdict | None:
        test = next(filter(self._tests_defined, self._mentions), None)
        if test and self.value and is_false(self.value) and not self._uses and not self._was_used():
            cause = "the project only asks whether it is defined, so any value switches it on"
            return Verdict("only-defined", cause, "leave the option out", test)
        return None

    def _unread(self) -> Verdict | None:
        if language := _FOR_A_LANGUAGE.fullmatch(self.name):
            enabled = self._observed.languages
            named = any(map(self._observed.in_project, self._mentions))  # CMake itself reads it regardless
            if self._observed.final and language[1] not in enabled and not named:
                cause = f"the project does not enable the language {language[1]}"
                fix = f"enable it, or leave the option out; it has {', '.join(enabled) or 'no language'}"
                return Verdict("language-not-enabled", cause, fix, certain=language[2] == "ARCHITECTURES")
        if self._reads or any(
            self._reads_unwatched(each) or self._tests_defined(each) for each in self._mentions
        ):
            return None
        declared = self._entry is not None and self._entry.type != "UNINITIALIZED"
        if declared and (self.name not in self._observed.watched or not self._observed.final):
            return None  # configure_file() may have read it unseen
        own = (
            self._configured.documented()
            if self.name.upper().startswith(("CMAKE_", "CTEST_", "CPACK_"))
            else ()
        )
        if self.name.startswith("CPACK_") or any(
            re.fullmatch(re.sub(r"<[^>]+>", ".+", each), self.name) for each in own
        ):
            return None  # CMake reads some of its own straight from the cache
        if declaration := next(
            (each for each in self._mentions if _declares(each) or "CACHE" in each.args), None
        ):
            cause = "the project declares it, but nothing that ran read it"
            return Verdict("unread", cause, "look for another option that it depends on", declaration)
        close = nearest(self.name, [*_real_names(self._configured.cache, self.name), *own])
        cause = "nothing that ran declares or reads it" + (f"; did you mean {close}?" if close else "")
        return Verdict("unknown", cause, "mend its name, switch on the part that has it, or remove it")


def _real_names(cache: Cache, but: str) -> Iterable[str]:
    hidden = ("UNINITIALIZED", "INTERNAL", "STATIC")
    return (name for name, entry in cache.items() if entry.type not in hidden and name != but)


def _declares(statement: Statement) -> bool:
    return statement.cmd in _DECLARATIONS or statement.file.endswith("/CMakeDependentOption.cmake")


def _prints(statement: Statement, name: str) -> bool:
    return statement.cmd == "message" and statement.expands(name)
