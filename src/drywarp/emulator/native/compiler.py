"""Run as a program: compiles the entries of a module with Numba, and prints one object file."""

import gc
import importlib
import inspect
import sys
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from drywarp.emulator.native import bare, machine
from drywarp.emulator.native.functions import LIBRARY, compiled
from drywarp.emulator.native.library import symbol_of
from drywarp.emulator.native.pointers import LONG, Reference


@global_compiler_lock  # type: ignore[untyped-decorator]
def compile_library(name: str) -> bytes:
    importlib.import_module(name)
    wrappers = ir.Module()
    for function in bare.ENTRIES:
        annotations = (each.annotation for each in inspect.signature(function).parameters.values())
        arguments = tuple(types.int64 if each is int else Reference(each) for each in annotations)
        result = compiled(function, arguments, inline=False)
        assert types.unliteral(result.signature.return_type) == types.int64, function
        _add_wrapper(wrappers, symbol_of(name, function.__name__), result.fndesc)
    LIBRARY.finalize()
    linked = binding.parse_assembly(str(wrappers))
    linked.link_in(binding.parse_assembly(LIBRARY.get_llvm_str()))
    for defined in (*linked.functions, *linked.global_variables):
        if not defined.is_declaration and not defined.name.startswith(symbol_of(name, "")):
            defined.linkage = "internal"
    return machine.object_code(linked, vectorize=True)


def _add_wrapper(module: Any, symbol: str, descriptor: Any) -> None:
    """Gives a function of Numba's the C convention."""
    context = cpu_target.target_context
    convention = context.call_conv
    inner = ir.Function(
        module, convention.get_function_type(types.int64, descriptor.argtypes), descriptor.mangled_name
    )
    outer = ir.Function(
        module, ir.FunctionType(LONG, map(context.get_value_type, descriptor.argtypes)), symbol
    )
    builder = ir.IRBuilder(outer.append_basic_block())
    _, value = convention.call_function(builder, inner, types.int64, descriptor.argtypes, outer.args)
    builder.ret(value)


if __name__ == "__main__":
    gc.disable()  # the process is short-lived, and Numba makes millions of objects
    sys.stdout.buffer.write(compile_library(sys.argv[1]))
