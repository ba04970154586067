"""LLVM's disassembler, made safe from the invalid words that crash it."""

import ctypes
import mmap
import os
import re
from typing import Final

from drywarp.isa.registers import EXEC, VCC
from drywarp.system.errors import MissingToolError
from drywarp.toolchain import install
from drywarp.toolchain.llvm import OVERRIDE, llvm_libraries

SLOT: Final = 16  # bytes for each encoding: gfx950's scaled MFMAs are the longest
_TEXT: Final = 256
_WINDOW: Final = 20  # LLVM looks past an instruction's end, and fails if it may not
_FAILED: Final = 255
_COMPARISON: Final = 0xD0  # the highest byte of a VOP3 comparison, whose lowest is its destination
_MASKS: Final = {VCC.first: "vcc", **{n: f"s[{n}:{n + 1}]" for n in range(0, 102, 2)}}
# LLVM no longer lets v_readlane write M0, but the hardware does, and older binaries use it.
_M0_REMARK: Final = re.compile(r"m0/\*[^*]*XM0[^*]*\*/")


class Disassembler:
    def __init__(self) -> None:
        self._llvm = _load()
        self._llvm.LLVMCreateDisasmCPU.restype = ctypes.c_void_p
        self._llvm.LLVMDisasmInstruction.restype = ctypes.c_size_t
        pointer, number = ctypes.c_void_p, ctypes.c_uint64
        self._llvm.LLVMDisasmInstruction.argtypes = [pointer, pointer, number, number, pointer, number]
        self._contexts: dict[str, int] = {}

    def texts(self, arch: str, encodings: bytes, sizes: bytes) -> list[str | None]:
        """The text of each encoding, or None if it is not one instruction of its size.

        The work is done in a child, so only a process with no threads may call this. If a word kills the
        child, the next child goes on after it. `arch` must be one that LLVM knows.
        """
        texts = self._decode(arch, encodings, sizes)
        # ROCm 7.2's LLVM decodes a VOP3 v_cmpx only if its mask goes to EXEC alone, as on later chips.
        failed = (n for n, text in enumerate(texts) if text is None and sizes[n] == 8)
        retried = [
            n for n in failed if encodings[n * SLOT + 3] == _COMPARISON and encodings[n * SLOT] in _MASKS
        ]
        if retried:
            patched = b"".join(
                bytes([EXEC.first]) + encodings[n * SLOT + 1 : (n + 1) * SLOT] for n in retried
            )
            for n, text in zip(retried, self._decode(arch, patched, bytes([8] * len(retried))), strict=True):
                if text and text.startswith("v_cmpx"):
                    texts[n] = text.replace(" exec,", f" {_MASKS[encodings[n * SLOT]]},", 1)
        return texts

    def _decode(self, arch: str, encodings: bytes, sizes: bytes) -> list[str | None]:
        if arch not in self._contexts:
            triple = b"amdgcn-amd-amdhsa"
            self._contexts[arch] = self._llvm.LLVMCreateDisasmCPU(triple, arch.encode(), None, 0, None, None)
        code = ctypes.create_string_buffer(encodings, len(encodings) + _WINDOW)
        found, texts = mmap.mmap(-1, len(sizes) + 1), mmap.mmap(-1, len(sizes) * _TEXT + 1)
        while (start := found.find(b"\0", 0)) < len(sizes):
            child = os.fork()
            if not child:
                try:
                    self._fill(self._contexts[arch], ctypes.addressof(code), start, found, texts)
                finally:
                    os._exit(0)
            os.waitpid(child, 0)
            if (culprit := found.find(b"\0", start)) < len(sizes):
                found[culprit] = _FAILED
        return [_text(texts, n * _TEXT) if found[n] == size else None for n, size in enumerate(sizes)]

    def _fill(self, context: int, code: int, start: int, found: mmap.mmap, texts: mmap.mmap) -> None:
        decode = self._llvm.LLVMDisasmInstruction
        text = ctypes.addressof(ctypes.c_char.from_buffer(texts))
        for n in range(start, len(found) - 1):
            found[n] = decode(context, code + n * SLOT, _WINDOW, 0, text + n * _TEXT, _TEXT) or _FAILED


def _text(texts: mmap.mmap, start: int) -> str:
    text = texts[start : texts.find(b"\0", start)].decode(errors="replace").strip()
    return _M0_REMARK.sub("m0", text) if "m0/*" in text else text


def _load() -> ctypes.CDLL:
    for name in llvm_libraries():
        try:
            llvm = ctypes.CDLL(name)
            for part in ("TargetInfo", "TargetMC", "Disassembler"):
                llvm[f"LLVMInitializeAMDGPU{part}"]()
        except (OSError, AttributeError):
            continue
        return llvm
    raise MissingToolError(
        "the scan needs LLVM's AMDGPU disassembler",
        hint=f"run `{install.llvm()}`, or set {OVERRIDE} to the path of a libLLVM 22 or newer",
    )
