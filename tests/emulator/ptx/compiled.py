"""CUDA sources, compiled by nvcc once for each process."""

import functools
from pathlib import Path

import drywarp
from tests.emulator.kernels.case import scratch
from tests.support.kernels import run
from tests.support.tools import tool

SOURCES = Path(__file__).parent / "cuda"
LEVELS = ("-lineinfo", "-G")


@functools.cache
def ptx_file(name, level):
    path = Path(scratch().name, f"{name}{level}.ptx")
    run(tool("nvcc"), "-arch=sm_80", "-std=c++17", "-w", level, "-ptx", SOURCES / f"{name}.cu", "-o", path)
    return path


@functools.cache
def module(name, level):
    return drywarp.load(ptx_file(name, level))


def of_text(folder, body, *, before="", target="sm_90"):
    """A kernel whose `%out` points to its thread's word of the first argument, and whose `%t` is that thread."""
    path = folder / "kernel.ptx"
    path.write_text(f""".version 8.3
.target {target}
.address_size 64
{before}
.visible .entry kernel(.param .u64 out)
{{
.reg .pred %p<4>; .reg .b16 %h<8>; .reg .b32 %t, %r<8>; .reg .b64 %out, %d<4>;
mov.u32 %t, %tid.x;
ld.param.u64 %out, [out];
mad.wide.u32 %out, %t, 4, %out;
{body}
}}
""")
    return path
