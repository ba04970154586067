"""Compiles functions with Numba into one library.

`numba.njit` would link and generate code for each function together with all that it calls, which takes twice
as long and is of no use here.
"""

import functools
from collections.abc import Callable
from typing import Any, Final

from numba import types
from numba.core import cgutils, compiler
from numba.core.registry import cpu_target
from numba.extending import intrinsic

_FLAGS: Final = {
    "no_compile": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
    "nrt": False,
    "error_model": "numpy",  # a division does not raise
}

# These serve closures, `with` and counted references, of which the core has none.
_NEEDLESS_PASSES: Final = ("inline_closure_likes", "with_lifting", "inline_overloads", "ir_legalization")

LIBRARY: Final = cpu_target.target_context.codegen().create_library("core")


class _Compiler(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [each for each in pipeline.passes if each[0].name() not in _NEEDLESS_PASSES]
        pipeline.finalize()
        return [pipeline]


@functools.cache
def compiled(function: Callable[..., object], arguments: tuple[Any, ...], *, inline: bool = False) -> Any:
    flags = compiler.Flags()
    for name, value in {**_FLAGS, "forceinline": inline}.items():
        setattr(flags, name, value)
    contexts = (cpu_target.typing_context, cpu_target.target_context)
    return compiler.compile_extra(*contexts, function, arguments, None, flags, {}, LIBRARY, _Compiler)


def callable_natively(function: Callable[..., object], *, inline: bool) -> Any:
    def typed(typing_context: Any, *arguments: Any) -> Any:
        result = compiled(function, tuple(map(types.unliteral, arguments)), inline=inline)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            callee = context.declare_function(builder.module, result.fndesc)
            unpacked = cgutils.unpack_tuple(builder, values[0])
            returns, takes = result.signature.return_type, result.signature.args
            return context.call_conv.call_function(builder, callee, returns, takes, unpacked)[1]

        return result.signature.return_type(types.StarArgTuple.from_types(result.signature.args)), emit

    typed.__name__ = function.__name__
    return intrinsic(typed)
