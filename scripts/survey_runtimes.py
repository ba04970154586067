"""Records what programs assume of a GPU runtime: its symbols, struct layouts, enumerators and error strings.

    python scripts/survey_runtimes.py SONAME INCLUDE_FOLDER [LIBRARY]

It writes src/drywarp/runtime/abi/SONAME.json. Symbols come from the real library, or else from the header.
"""

import ctypes
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from elftools.elf.elffile import ELFFile

FOLDER = Path(__file__).parent.parent / "src/drywarp/runtime/abi"
HEADERS = {"libamdhip64": "hip/hip_runtime_api.h", "libcudart": "cuda_runtime_api.h", "libcuda": "cuda.h"}
STRUCTS = {
    "properties": r"hipDeviceProp_t(R0600)?|cudaDeviceProp",
    "function": r"(hip|cuda)FuncAttributes",
    "pointer": r"hipPointerAttribute_t|cudaPointerAttributes",
}
ENUMS = {
    "attributes": r"(?:hipDeviceAttribute|cudaDevAttr|CU_DEVICE_ATTRIBUTE_)(\w+)",
    "memory_types": r"(?:hipMemoryType|cudaMemoryType|CU_MEMORYTYPE_)(\w+)",
    "errors": r"((?:hip|cuda)(?:Success|Error\w+)|CUDA_(?:SUCCESS|ERROR_\w+))",
}


def main(soname: str, include: str, library: str | None = None) -> None:
    source = f"#include <{HEADERS[soname.partition('.')[0]]}>"
    entries = list(debug_entries(source, include))
    enumerators = {
        name_of(each): each.attributes["DW_AT_const_value"].value
        for each in entries
        if each.tag == "DW_TAG_enumerator"
    }
    enums = {
        key: {
            found[1]: value for name, value in enumerators.items() if (found := re.fullmatch(pattern, name))
        }
        for key, pattern in ENUMS.items()
    }
    names = {value: name for name, value in reversed(enums.pop("errors").items())}
    survey = {
        "version": version(source, include),
        "symbols": sorted(exported(library) if library else declared(source, include)),
        "structs": {
            key: layout(each)
            for each in entries
            for key, pattern in STRUCTS.items()
            if each.tag == "DW_TAG_structure_type" and re.fullmatch(pattern, name_of(each))
        },
        **enums,
        "error_names": dict(sorted(names.items())),
        "error_strings": error_strings(library, sorted(names)) if library else {},
    }
    rows = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in survey.items())
    (FOLDER / f"{soname}.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")


def compile_header(source: str, include: str, *flags: str) -> str:
    command = ["g++", "-xc++", "-w", "-D__HIP_PLATFORM_AMD__", f"-I{include}", *flags, "-"]
    return subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout


def debug_entries(source: str, include: str) -> Iterator:
    with tempfile.NamedTemporaryFile() as file:
        compile_header(source, include, "-g", "-fno-eliminate-unused-debug-types", "-shared", "-o", file.name)
        with Path(file.name).open("rb") as built:
            for unit in ELFFile(built).get_dwarf_info().iter_CUs():
                yield from unit.iter_DIEs()


def name_of(entry) -> str:
    return entry.attributes["DW_AT_name"].value.decode() if "DW_AT_name" in entry.attributes else ""


def layout(struct) -> dict:
    """Each field's offset, and the size of one of its items."""

    def item_size(entry) -> int:
        entry = entry.get_DIE_from_attribute("DW_AT_type")
        size = entry.attributes.get("DW_AT_byte_size")
        return size.value if size else item_size(entry)

    members = [each for each in struct.iter_children() if each.tag == "DW_TAG_member"]
    return {
        "size": struct.attributes["DW_AT_byte_size"].value,
        "fields": {
            name_of(each): [each.attributes["DW_AT_data_member_location"].value, item_size(each)]
            for each in members
        },
    }


def version(source: str, include: str) -> int:
    macros = dict(re.findall(r"#define (\w+) (\d+)\n", compile_header(source, include, "-E", "-dM")))
    if "HIP_VERSION_MAJOR" not in macros:
        return int(macros.get("CUDART_VERSION") or macros["CUDA_VERSION"])
    major, minor, patch = (int(macros[f"HIP_VERSION_{part}"]) for part in ("MAJOR", "MINOR", "PATCH"))
    return major * 10_000_000 + minor * 100_000 + patch


def exported(library: str) -> set[str]:
    listing = subprocess.run(["nm", "-D", library], stdout=subprocess.PIPE, text=True, check=True).stdout
    return set(re.findall(r" T (\w*(?:hip|cuda)\w+)", listing))


def declared(source: str, include: str) -> set[str]:
    variants = ("-DPLAIN", "-DCUDA_API_PER_THREAD_DEFAULT_STREAM", "-D__CUDA_API_VERSION_INTERNAL")
    text = "".join(compile_header(source, include, "-E", flag) for flag in variants)
    return set(re.findall(r"(?:hipError_t|CUresult|char ?\*|int)\s+((?:hip|cu)[A-Z]\w+)\s*\(", text))


def error_strings(library: str, codes: list[int]) -> dict[int, str]:
    loaded = ctypes.CDLL(library)
    describe = getattr(loaded, "hipGetErrorString", None) or loaded.cudaGetErrorString
    describe.restype = ctypes.c_char_p
    return {code: describe(code).decode() for code in codes}


if __name__ == "__main__":
    main(*sys.argv[1:])
