"""Widens small floats to f32."""

from typing import Any

import ml_dtypes
from llvmlite import ir

from drywarp.emulator.amdgpu.matrix.code import F32, I32, Code, strip_of


def decode(code: Code, bits: Any, name: str) -> Any:
    b = code.builder
    if name == "bf16":
        return b.bitcast(b.shl(bits, strip_of(I32, 16)), strip_of(F32))
    if name == "f16":
        return b.fpext(
            b.bitcast(b.trunc(bits, strip_of(ir.IntType(16))), strip_of(ir.HalfType())), strip_of(F32)
        )
    import numpy as np

    kind = {
        "e4m3": "float8_e4m3fn",
        "e2m3": "float6_e2m3fn",
        "e3m2": "float6_e3m2fn",
        "e2m1": "float4_e2m1fn",
    }.get(name, f"float8_{name}")
    values = np.arange(256, dtype=np.uint8).view(getattr(ml_dtypes, kind)).astype(np.float32).view(np.int32)
    module = code.function.module
    if name not in module.globals:
        init = ir.Constant.literal_array([I32(int(v)) for v in values])
        table = ir.GlobalVariable(module, init.type, name)
        table.initializer, table.global_constant, table.linkage = init, True, "private"
    out = strip_of(I32, 0)
    for lane in range(16):
        out = b.insert_element(
            out, b.load(b.gep(module.globals[name], [I32(0), b.extract_element(bits, I32(lane))])), I32(lane)
        )
    return b.bitcast(out, strip_of(F32))
