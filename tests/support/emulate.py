"""Runs a few lines of assembly on the emulator."""

import numpy as np

import drywarp
from tests.support.kernels import build, kernel

# `src` is in s[4:5] and `out` in s[6:7], s2 is the workgroup, s3 the wave, v0 the thread, and v1 is 4 * v0.
_PROLOGUE = (
    "s_load_dwordx4 s[4:7], s[0:1], 0 | v_lshlrev_b32 v1, 2, v0 | v_readfirstlane_b32 s3, v0"
    " | s_lshr_b32 s3, s3, 6 | s_waitcnt lgkmcnt(0) | "
)
_DIRECTIVES = """
.amdhsa_user_sgpr_kernarg_segment_ptr 1
.amdhsa_kernarg_size 16
.amdhsa_float_denorm_mode_32 3
.amdhsa_enable_private_segment 1
.amdhsa_private_segment_fixed_size 64
"""
WORDS = 4096


def assembled(folder, bodies, *, arch="gfx942", shared=4096, directives="", extra=""):
    """One module with a kernel `(src, out)` for each body."""
    options = {"vgprs": 32, "shared": shared, "directives": _DIRECTIVES + directives}
    source = "".join(kernel(name, _PROLOGUE + body, **options) for name, body in bodies.items())
    return drywarp.load(build(folder / "kernels.hsaco", source + extra, arch))


def counting():
    return np.arange(WORDS, dtype=np.uint32)


def zeros():
    return np.zeros(WORDS, np.uint32)


def verdicts(report):
    return [(finding.kind, finding.severity, finding.rule) for finding in report.findings]
