"""The kernels of a PTX module. PTX has no registers or scratch yet: ptxas decides those."""

import math
import re
from collections.abc import Iterator
from typing import Final

from drywarp.binary.region import CorruptError
from drywarp.binary.resources import Resources

_NAME: Final = r"[\w$%]+"
_COMMENT_OR_STRING: Final = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"', re.DOTALL)
_FUNCTION: Final = re.compile(rf"\.(entry|func)\s*(?:\([^()]*\)\s*)?({_NAME})([^{{;]*+)([{{;]?)")
_SHARED: Final = re.compile(
    rf"(?<![\w.])\.shared\s+(?:\.align\s+(\d{{1,9}})\s+)?(?:\.v(\d)\s+)?\.[a-z]+(\d{{1,3}})(x2)?\s+({_NAME})"
    r"((?:\s*\[\d{0,12}\])*)"
)
_THREADS: Final = re.compile(r"\.(reqntid|maxntid)\s+([\d,\s]+)")
_BRACE: Final = re.compile(r"[{}]")


def ptx_kernels(data: bytes) -> Iterator[Resources]:
    text = _COMMENT_OR_STRING.sub(" ", data.rstrip(b"\0").decode(errors="replace"))
    bodies, kernels, module_scope, offset = {}, {}, [], 0
    while function := _FUNCTION.search(text, offset):
        kind, name, header, opening = function.groups()
        module_scope.append(text[offset : function.start()])
        offset = function.end() if opening == ";" else _end_of_body(text, function.end(), name)
        if opening != ";":
            bodies[name] = text[function.end() : offset]
            if kind == "entry":
                kernels[name] = _THREADS.search(header)
    module_scope.append(text[offset:])
    module_variables = _shared_variables(" ".join(module_scope))
    mentions = {name: set(re.findall(_NAME, body)) for name, body in bodies.items()}
    for name, threads in kernels.items():
        used = _reachable(name, mentions)
        variables = [size for variable, size in module_variables.items() if variable in used]
        variables += [
            size
            for callee in sorted(used & bodies.keys())
            for size in _shared_variables(bodies[callee]).values()
        ]
        shared = 0
        for alignment, size in variables:
            shared += -shared % alignment + size
        yield Resources(
            name=name,
            shared=shared,
            wave_size=32,
            workgroup_size=math.prod(map(int, re.findall(r"\d{1,9}", threads[2]))) if threads else None,
            fixed_workgroup_size=bool(threads and threads[1] == "reqntid"),
        )


def _end_of_body(text: str, offset: int, name: str) -> int:
    depth = 1
    for brace in _BRACE.finditer(text, offset):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.end()
    raise CorruptError(f"truncated: the PTX ends inside {name}")


def _shared_variables(text: str) -> dict[str, tuple[int, int]]:
    """The alignment and size of each. Dynamic shared memory, an array with no size, is left out."""
    variables = {}
    for alignment, lanes, bits, pair, name, dimensions in _SHARED.findall(text):
        element = int(lanes or 1) * int(bits) // 8 * (2 if pair else 1)
        if "[]" not in dimensions:
            count = math.prod(map(int, re.findall(r"\d+", dimensions)))
            variables[name] = (int(alignment or element) or 1, element * count)
    return variables


def _reachable(kernel: str, mentions: dict[str, set[str]]) -> set[str]:
    """Every name that the kernel, or a function that it calls, mentions."""
    seen, pending = {kernel}, [kernel]
    while pending:
        new = mentions.get(pending.pop(), set()) - seen
        seen |= new
        pending += new
    return seen
