"""C++ symbols as people wrote them."""

import ctypes
import functools
from collections.abc import Callable
from typing import Final

from drywarp.toolchain.llvm import llvm_libraries

ANONYMOUS: Final = "(anonymous namespace)::"
# llvm::itaniumDemangle(std::string_view, bool). The C++ runtime's own demangler is only the fallback:
# it gives up on _Float16, on __bf16 and on names over 1,024 bytes, which are all common in kernels.
_LLVM_DEMANGLE: Final = "_ZN4llvm15itaniumDemangleESt17basic_string_viewIcSt11char_traitsIcEEb"
_LONGEST_SYMBOL: Final = 16_384  # both demanglers recurse, so a longer name could overflow the stack


@functools.lru_cache(maxsize=4096)
def demangle(symbol: str) -> str:
    """The symbol itself if it is not a mangled name, or if no demangler is installed."""
    if not symbol.startswith("_Z") or len(symbol) > _LONGEST_SYMBOL:
        return symbol
    address = _demangler()(symbol.encode(errors="replace"))
    if not address:
        return symbol
    text = ctypes.string_at(address).decode(errors="replace")
    ctypes.CDLL(None).free(ctypes.c_void_p(address))
    return text


def spellings(symbol: str) -> list[str]:
    """From the fullest to the shortest: "void ns::k<4>(int*)", "ns::k<4>(int*)", "ns::k<4>", "ns::k", "k<4>", "k"."""
    full = demangle(symbol)
    call = full.removeprefix("void ").replace(ANONYMOUS, "")
    instance = _without_last(call, "(", ")")
    template = _without_last(instance, "<", ">")
    scope = template.rpartition("::")[0] + "::"
    return [full, call, instance, template, instance.removeprefix(scope), template.removeprefix(scope)]


def _without_last(text: str, opening: str, closing: str) -> str:
    """The text without the bracketed group that ends it, if one does."""
    depth = 0
    for position in reversed(range(len(text) if text.endswith(closing) else 0)):
        depth += (text[position] == closing) - (text[position] == opening)
        if not depth:
            return text[:position]
    return text


@functools.cache
def _demangler() -> Callable[[bytes], int | None]:
    if llvm := _first_with(_LLVM_DEMANGLE, llvm_libraries()):
        return lambda name: llvm(ctypes.c_size_t(len(name)), name, ctypes.c_bool(True))
    if runtime := _first_with("__cxa_demangle", ["libstdc++.so.6", "libc++.1.dylib"]):
        return lambda name: runtime(name, None, None, None)
    return lambda name: None


def _first_with(symbol: str, libraries: list[str]) -> Callable[..., int | None] | None:
    for library in libraries:
        try:
            function = ctypes.CDLL(library)[symbol]
        except (OSError, AttributeError):
            continue
        function.restype = ctypes.c_void_p
        return function
    return None
