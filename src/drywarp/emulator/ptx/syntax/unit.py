"""One module of PTX. Libraries make modules of many megabytes, so the bodies of functions are only skipped."""

import re
from typing import Final

from drywarp.emulator.ptx.syntax.constants import NAME
from drywarp.emulator.ptx.syntax.declarations import declared
from drywarp.emulator.ptx.syntax.tree import Function, PtxError, Variable

_COMMENT_OR_STRING: Final = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"', re.DOTALL)
# LLVM gives each line of an inline assembly the next line of the source, which is some other statement's.
_INLINE_ASSEMBLY: Final = re.compile(r"// begin inline asm.*?(?:// end inline asm|\Z)", re.DOTALL)
_LOCATION: Final = re.compile(r"\.loc\s[^\n]*")
_ITEM: Final = re.compile(
    rf"""\s*+(?:
        \.version\s+[\d.]+
      | \.target\s+\w+(?:\s*,\s*\w+)*
      | \.address_size\s+(?P<address_size>\d+)
      | \.file\s+(?P<file>\d+)\s+"(?P<path>[^"\n]*)"(?:\s*,\s*\d+)*
      | \.pragma\s*(?:"[^"\n]*"\s*,?\s*)+;
      | \.alias\s+(?P<alias>{NAME})\s*,\s*(?P<aliased>{NAME})\s*;
      | \.section\s+[\w.]+\s*(?P<section>\{{)
      | (?:\.(?P<linkage>visible|extern|weak)\s+)?\.(?P<kind>entry|func)\s*
        (?:\.attribute\s*\((?:[^()]|\([^()]*\))*\)\s*)?
        (?:\((?P<results>[^()]*)\)\s*)?(?P<name>{NAME})\s*(?:\((?P<parameters>[^()]*)\))?
        (?P<directives>(?:\.pragma[^;]*;|[^{{;(])*+)(?P<opening>[{{;])
      | (?P<variable>(?:\.\w+\s+)?\.(?:global|const|shared|local)\b[^;]*+);
      | (?P<end>\Z)
    )""",
    re.VERBOSE,
)
# Passes over the pairs that instructions and calls make, so that a body takes few matches.
_BRACE: Final = re.compile(r"(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+([{}])")


class Unit:
    def __init__(self, data: bytes) -> None:
        text = (
            data.rstrip(b"\0").decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\r", "\n")
        )
        text = _INLINE_ASSEMBLY.sub(lambda match: _LOCATION.sub("", match[0]), text)
        self.text = _COMMENT_OR_STRING.sub(_blank, text)
        self.functions: dict[str, Function] = {}
        self.variables: dict[str, Variable] = {}
        self.files: dict[str, str] = {}
        position, address_size = 0, "32"
        while (item := _ITEM.match(self.text, position)) and item["end"] is None:
            address_size = item["address_size"] or address_size
            position = self._add(item)
        if not item:
            raise self._unreadable(position)
        if address_size != "64":
            raise PtxError("the emulator runs only PTX that says `.address_size 64`")

    def error(self, position: int, message: object) -> PtxError:
        position += len(rest := self.text[position : position + 4096]) - len(rest.lstrip())
        line = self.text.count("\n", 0, position) + 1
        return PtxError(f"line {line} of the PTX: {message}")

    def _add(self, item: re.Match[str]) -> int:
        """Returns where the next item starts."""
        if item["kind"]:
            return self._add_function(item)
        if item["section"]:
            return self._end_of_block(item.end(), "a section")
        if item["file"]:
            self.files[item["file"]] = item["path"].replace("\\\\", "\\")
        elif item["alias"] and item["alias"] in self.functions:
            self.functions[item["alias"]].alias_of = item["aliased"]
        elif item["variable"]:
            try:
                variables = declared(item["variable"])
            except PtxError as error:
                raise self.error(item.start(), error) from None
            for variable in variables:
                if variable.linkage != "extern" or variable.name not in self.variables:
                    self.variables[variable.name] = variable
        return item.end()

    def _add_function(self, item: re.Match[str]) -> int:
        name, has_body = item["name"], item["opening"] == "{"
        end = self._end_of_block(item.end(), name) if has_body else item.end()
        if has_body or name not in self.functions:
            self.functions[name] = Function(
                name,
                is_kernel=item["kind"] == "entry",
                linkage=item["linkage"] or "",
                results=item["results"] or "",
                parameters=item["parameters"] or "",
                directives=item["directives"],
                body=slice(item.end(), end - 1) if has_body else None,
            )
        return end

    def _end_of_block(self, position: int, name: str) -> int:
        depth = 1
        while brace := _BRACE.match(self.text, position):
            position, depth = brace.end(), depth + (1 if brace[1] == "{" else -1)
            if not depth:
                return position
        raise PtxError(f"truncated: the PTX ends inside {name}")

    def _unreadable(self, position: int) -> PtxError:
        rest = self.text[position:].strip()
        if ";" not in rest and "}" not in rest:
            return self.error(position, "truncated: the text ends inside a declaration")
        return self.error(position, f"`{rest.splitlines()[0][:80]}` is not a directive of a module")


def _blank(match: re.Match[str]) -> str:
    """Strings stay, and so do the numbers of lines."""
    return match[0] if match[0][0] == '"' else "\n" * match[0].count("\n") or " "
