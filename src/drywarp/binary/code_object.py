"""AMDGPU code objects: their kernels, functions and machine code ("ELF Code Object" in AMDGPUUsage)."""

import struct
from bisect import bisect_right
from functools import cached_property
from typing import Final, TypeVar

import msgspec

from drywarp.binary import elf
from drywarp.binary.elf import Elf, Section, Symbol
from drywarp.binary.region import CorruptError, Region
from drywarp.binary.relocate import relocated
from drywarp.toolchain.archs import AMD_BY_MACHINE, Arch

_OS_ABI_HSA: Final = 64
_ABI_VERSIONS: Final = {1: 3, 2: 4, 3: 5, 4: 6}  # to the version of the code object
_FEATURE_SHIFTS: Final = {"sramecc": 10, "xnack": 8}
_NT_AMDGPU_METADATA: Final = 32
_DESCRIPTOR: Final = struct.Struct("<III4xq20xIIIHH4x")
_PADDING: Final = {bytes(4), bytes.fromhex("000080bf"), bytes.fromhex("00009fbf")}  # s_nop 0, s_code_end


class Text(msgspec.Struct, frozen=True):
    """An executable section."""

    address: int
    data: bytes


class Function(msgspec.Struct, frozen=True):
    name: str
    address: int
    size: int  # 0 if it has no instructions


class Descriptor(msgspec.Struct, frozen=True):
    """What the hardware reads at a launch ("Kernel Descriptor" in AMDGPUUsage)."""

    shared: int
    scratch: int
    kernarg_size: int  # 0 if the author left it out
    entry_offset: int
    resources3: int  # COMPUTE_PGM_RSRC3
    resources: int  # COMPUTE_PGM_RSRC1
    resources2: int  # COMPUTE_PGM_RSRC2
    properties: int
    preload: int

    @property
    def preloads_arguments(self) -> bool:
        return bool(self.preload & 0x7F)

    @property
    def wave_size(self) -> int:
        return 32 if self.properties & 1 << 10 else 64  # ENABLE_WAVEFRONT_SIZE32


class Kernel(Function, frozen=True):
    descriptor: Descriptor
    descriptor_address: int = 0


class Metadata(msgspec.Struct, frozen=True, kw_only=True, rename=lambda name: f".{name}"):
    """What the compiler, or the author, says of a kernel. Hand-written figures are often wrong."""

    symbol: str = ""
    vgpr_count: int | None = None
    sgpr_count: int | None = None
    vgpr_spill_count: int | None = None
    sgpr_spill_count: int | None = None
    max_flat_workgroup_size: int | None = None
    reqd_workgroup_size: tuple[int, ...] = ()
    uses_dynamic_stack: bool = False

    @property
    def is_compiled(self) -> bool:
        return self.vgpr_spill_count is not None


class _Note(msgspec.Struct):
    kernels: list[Metadata] = msgspec.field(name="amdhsa.kernels", default_factory=list)


class Argument(msgspec.Struct, frozen=True, kw_only=True, rename=lambda name: f".{name}"):
    name: str = ""
    offset: int
    size: int
    value_kind: str = ""
    pointee_align: int = 1


class Interface(Metadata, frozen=True, kw_only=True):
    """With what only a launch needs, so that a fault in these fields does not stop a scan."""

    name: str = ""
    args: tuple[Argument, ...] = ()
    kernarg_segment_size: int = 0
    uniform_work_group_size: int | bool = 0


class _InterfaceNote(msgspec.Struct):
    kernels: list[Interface] = msgspec.field(name="amdhsa.kernels", default_factory=list)


class _PrintfNote(msgspec.Struct):
    formats: list[str] = msgspec.field(name="amdhsa.printf", default_factory=list)


_N = TypeVar("_N", _Note, _InterfaceNote, _PrintfNote)


class CodeObject:
    def __init__(self, data: bytes) -> None:
        self._elf = Elf(Region.of_bytes(data))
        if self._elf.os_abi != _OS_ABI_HSA or self._elf.abi_version not in _ABI_VERSIONS:
            raise CorruptError("it is not an HSA code object of version 3 to 6")
        if not self._elf.of_type(elf.SHT_SYMTAB, elf.SHT_DYNSYM):
            raise CorruptError("it has no symbol table, so its kernels cannot be found")
        self.relocatable = self._elf.type == elf.ET_REL
        self.image = data
        if self.relocatable:
            self.image = relocated(self._elf)
            self._elf = Elf(Region.of_bytes(self.image))
        self.kernels: list[Kernel] = []
        self.functions: list[Function] = []  # those that are not kernels
        self._read_symbols()

    def texts(self) -> list[Text]:
        sections = [section for section in self._elf.sections if section.flags & elf.SHF_EXECINSTR]
        texts = [Text(self._address(section), self._elf.content(section).read()) for section in sections]
        return sorted((text for text in texts if text.data), key=lambda text: text.address)

    @cached_property
    def is_compiled(self) -> bool:
        """As opposed to written by hand."""
        try:
            return any(kernel.is_compiled for kernel in self.metadata().values())
        except CorruptError:
            return False

    def has_line_table(self) -> bool:
        return any(section.name == ".debug_line" for section in self._elf.sections)

    def metadata(self) -> dict[str, Metadata]:
        """By the kernel's name."""
        return {each.symbol.removesuffix(".kd"): each for note in self._notes(_Note) for each in note.kernels}

    def interfaces(self) -> dict[str, Interface]:
        """By the kernel's name. By hand, `.symbol` is sometimes left as it was in the file that was copied."""
        kernels = [kernel for note in self._notes(_InterfaceNote) for kernel in note.kernels]
        by_symbol = {kernel.symbol.removesuffix(".kd"): kernel for kernel in kernels}
        return {kernel.name: kernel for kernel in kernels} | by_symbol

    def printf_formats(self) -> list[str]:
        return [each for note in self._notes(_PrintfNote) for each in note.formats]

    def _notes(self, shape: type[_N]) -> list[_N]:
        try:
            notes = self._elf.notes(b"AMDGPU", _NT_AMDGPU_METADATA)
            return [msgspec.msgpack.decode(note, type=shape) for note in notes]
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, MemoryError) as error:
            raise CorruptError(f"its metadata is damaged: {str(error) or 'it is too large'}") from error

    def _read_symbols(self) -> None:
        defined = [
            symbol for symbol in self._elf.all_symbols() if 0 < symbol.section < len(self._elf.sections)
        ]
        in_code = [
            symbol for symbol in defined if self._elf.sections[symbol.section].flags & elf.SHF_EXECINSTR
        ]
        entries = {(symbol.name, self._place(symbol)): symbol for symbol in in_code}
        descriptors = {
            (symbol.name[:-3], self._place(symbol)): symbol
            for symbol in defined
            if symbol.name.endswith(".kd")
        }
        kernel_names = {name for name, _ in descriptors}
        bodies = {
            key: symbol
            for key, symbol in entries.items()
            if symbol.type == elf.STT_FUNC or symbol.name in kernel_names
        }
        starts = sorted({address for _, address in bodies})
        sized = {address for (_, address), symbol in bodies.items() if symbol.size}
        self.stated_ends = [address + symbol.size for (_, address), symbol in bodies.items() if symbol.size]
        for (name, address), symbol in descriptors.items():
            descriptor = Descriptor(
                *self._section_of(symbol).unpack(_DESCRIPTOR, self._offset(symbol), f"{name}.kd")
            )
            entry = address + descriptor.entry_offset
            if (name, entry) not in bodies:
                raise CorruptError(f"the descriptor of {name} does not point at its code")
            size = self._size(bodies.pop((name, entry)), starts, sized)
            self.kernels.append(Kernel(name, entry, size, descriptor, address))
        self.kernels.sort(key=lambda kernel: kernel.address)
        self.functions = [
            Function(name, address, self._size(symbol, starts, sized))
            for (name, address), symbol in bodies.items()
        ]

    def _size(self, symbol: Symbol, starts: list[int], sized: set[int]) -> int:
        """A size of 0 was either left out by hand, or is what a compiler gives a kernel with no code."""
        section, address = self._section_of(symbol), self._place(symbol)
        if symbol.size or address in sized:
            return section.part(self._offset(symbol), symbol.size, f"function {symbol.name}").size
        size = section.rest(self._offset(symbol)).size
        if (later := bisect_right(starts, address)) < len(starts):
            size = min(size, starts[later] - address)
        words = (section.peek(self._offset(symbol) + offset, 4) for offset in range(0, size, 4))
        return 0 if all(word in _PADDING for word in words) else size

    def _address(self, section: Section) -> int:
        return section.offset if self.relocatable else section.address

    def _section_of(self, symbol: Symbol) -> Region:
        return self._elf.content(self._elf.sections[symbol.section])

    def _offset(self, symbol: Symbol) -> int:
        """From the start of the symbol's section."""
        return symbol.value - (0 if self.relocatable else self._elf.sections[symbol.section].address)

    def _place(self, symbol: Symbol) -> int:
        return self._address(self._elf.sections[symbol.section]) + self._offset(symbol)


def code_object_arch(binary: Elf) -> Arch:
    """From e_flags: the target in the metadata is spelt in many ways, and is often missing."""
    machine = binary.flags & 0xFF
    if machine not in AMD_BY_MACHINE:
        return Arch(f"amdgpu-{machine:#x}")
    settings = {name: binary.flags >> shift & 3 for name, shift in _FEATURE_SHIFTS.items()}
    features = tuple(name + "-+"[setting - 2] for name, setting in settings.items() if setting >= 2)
    return Arch(AMD_BY_MACHINE[machine], features if binary.abi_version >= 2 else ())
