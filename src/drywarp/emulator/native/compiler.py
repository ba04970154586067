"""Run as a program: compiles the entries of a module with Numba, and prints one object file."""

import importlib
import inspect
import sys
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core.registry import cpu_target

from drywarp.emulator.native import bare, machine
from drywarp.emulator.native.library import symbol_of
from drywarp.emulator.native.pointers import LONG, Reference


def compile_library(name: str) -> bytes:
    importlib.import_module(name)
    wrappers = ir.Module()
    linked = binding.parse_assembly("")
    for function in bare.ENTRIES:
        parameters = inspect.signature(function.py_func).parameters.values()
        arguments = tuple(
            types.int64 if each.annotation is int else Reference(each.annotation) for each in parameters
        )
        function.compile(types.int64(*arguments))
        result = function.overloads[arguments]
        _add_wrapper(wrappers, symbol_of(name, function.py_func.__name__), result.fndesc)
        module = binding.parse_assembly(result.library.get_llvm_str())
        for defined in (*module.functions, *module.global_variables):
            if not defined.is_declaration:
                defined.linkage = "weak_odr"  # entries share their callees
        linked.link_in(module)
    exported = {function.name for function in wrappers.functions if not function.is_declaration}
    linked.link_in(binding.parse_assembly(str(wrappers)))
    for defined in (*linked.functions, *linked.global_variables):
        if not defined.is_declaration and defined.name not in exported:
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
    sys.stdout.buffer.write(compile_library(sys.argv[1]))
