"""This CPU, as LLVM sees it: compiles IR for it, and loads the result into this process."""

import functools
import hashlib
import os
import threading
from typing import Any, Final

import llvmlite
from llvmlite import binding

OVERRIDE: Final = "DRYWARP_CPU"  # an LLVM CPU name, to make code for an older CPU than this one
LOCK: Final = threading.RLock()  # LLVM's context is not safe to share


@functools.cache
def identity() -> str:
    """Code made under one identity runs wherever the identity is the same."""
    name, features = _cpu()
    facts = f"{binding.get_process_triple()} {features} {llvmlite.__version__}"
    return f"{name}-{hashlib.blake2b(facts.encode(), digest_size=4).hexdigest()}"


def has_feature(name: str) -> bool:
    return f"+{name}" in _cpu()[1].split(",")


def object_code(module: Any, *, vectorize: bool = False) -> bytes:
    """Optimises and compiles a parsed module."""
    machine = _shared_machine()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = binding.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.loop_unrolling = vectorize
    builder = binding.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    return bytes(machine.emit_object(module))


def load(code: bytes) -> None:
    _engine().add_object_file(binding.ObjectFileRef.from_data(code))


def address_of(symbol: str) -> int:
    """Of a function in loaded code."""
    _engine().finalize_object()
    address = int(_engine().get_function_address(symbol))
    assert address, symbol
    return address


@functools.cache
def _cpu() -> tuple[str, str]:
    if name := os.environ.get(OVERRIDE):
        return name, ""
    return binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()


def _new_machine() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    name, features = _cpu()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(cpu=name, features=features, opt=2, reloc="pic", codemodel="small")


_shared_machine: Final = functools.cache(_new_machine)


@functools.cache
def _engine() -> Any:
    return binding.create_mcjit_compiler(binding.parse_assembly(""), _new_machine())
