"""Builds small AMDGPU kernels from assembly, with the pip toolchain."""

import re
import subprocess
from collections import defaultdict
from pathlib import Path

import ziglang

from drywarp.scan.run import scan

ZIG = (Path(ziglang.__file__).with_name("zig"),)  # `-m ziglang` would take longer than most builds


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def kernel(name, body, *, vgprs=512, shared=0, directives=""):
    """`body` has one instruction a line, or "|" between them. "@" makes a label private to the kernel."""
    code = re.sub(r"(?<!\w)@", f".L{name}_", body.replace(" | ", "\n"))
    return f"""
.text
.globl {name}
.p2align 8
.type {name},@function
{name}:
{code}
s_endpgm
.size {name}, .-{name}
.rodata
.p2align 6
.amdhsa_kernel {name}
.amdhsa_next_free_sgpr 96
.amdhsa_next_free_vgpr {vgprs}
.amdhsa_accum_offset {min(vgprs + -vgprs % 4, 256)}
.amdhsa_group_segment_fixed_size {shared}
{directives}
.end_amdhsa_kernel
"""


def function(name, body):
    code = body.replace(" | ", "\n")
    return f".text\n.p2align 2\n.type {name},@function\n{name}:\n{code}\n.size {name}, .-{name}\n"


def call(name):
    return (
        f"s_getpc_b64 s[8:9] | s_add_u32 s8, s8, {name}@rel32@lo+4 | s_addc_u32 s9, s9, {name}@rel32@hi+12"
        " | s_swappc_b64 s[30:31], s[8:9]"
    )


def build(path, source, arch="gfx942", *flags):
    """A linked code object at `path`. The source and the object file stay beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    assembly, unlinked = path.with_suffix(".s"), path.with_suffix(".o")
    assembly.write_text(source)
    run(*ZIG, "clang", "--target=amdgcn-amd-amdhsa", f"-mcpu={arch}", *flags, "-c", assembly, "-o", unlinked)
    run(*ZIG, "ld.lld", "-shared", unlinked, "-o", path)
    return path


def findings_by_kernel(folder, bodies, arch="gfx942"):
    """Scans many kernels as one file, which is much quicker than one by one."""
    source = "".join(kernel(name, body) for name, body in bodies.items())
    outcome = scan([build(folder / "kernels.hsaco", source, arch)])
    assert not outcome.coverage.unchecked
    assert outcome.coverage.kernels == len(bodies)
    found = defaultdict(list)
    for finding in outcome.findings:
        found[finding.kernel].append(finding)
    return found
