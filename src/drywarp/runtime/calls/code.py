"""Registration by the compiler's start-up code, and modules that a program loads itself."""

from collections.abc import Sequence
from typing import Final

from drywarp.binary.region import CorruptError
from drywarp.runtime.calls.arguments import Handler, succeed
from drywarp.runtime.client import artifact_name
from drywarp.runtime.context import Call
from drywarp.runtime.errors import CallError, Code, UnservedError, require
from drywarp.runtime.images import read_images
from drywarp.runtime.modules import Binary, Managed, Module, Symbol


def register(call: Call, wrapper: int) -> None:
    call.context.loader.binaries[wrapper] = Binary(wrapper, is_hip=call.library.is_hip)


def unregister(call: Call, wrapper: int) -> None:
    if binary := call.context.loader.binaries.pop(wrapper, None):
        call.context.loader.unregister(binary)


def register_kernel(call: Call, wrapper: int, stub: int, _: int, name: int) -> None:
    """Of several copies of a template's instance, the first serves."""
    loader = call.context.loader
    loader.kernel_symbols.setdefault(stub, Symbol(loader.binaries[wrapper], name))


def register_variable(call: Call, wrapper: int, shadow: int, _: int, name: int) -> None:
    loader = call.context.loader
    loader.variable_symbols.setdefault(shadow, Symbol(loader.binaries[wrapper], name))


def register_hip_managed(call: Call, wrapper: int, pointer: int, home: int, name: int, size: int) -> None:
    call.context.loader.binaries[wrapper].managed.append(Managed(pointer, name, size, home))
    for shadow in (pointer, home):
        register_variable(call, wrapper, shadow, 0, name)


def register_cuda_managed(
    call: Call, wrapper: int, pointer: int, _: int, name: int, __: int, size: int
) -> None:
    call.context.loader.binaries[wrapper].managed.append(Managed(pointer, name, size))
    register_variable(call, wrapper, pointer, 0, name)


def initialize(call: Call, wrapper: int) -> int:
    """nvcc calls this before the host first uses a managed variable."""
    call.context.loader.module(call.context.loader.binaries[wrapper])
    return True


def kernel_handle(call: Call, result: int, stub: int) -> None:
    require(stub in call.context.loader.kernel_symbols, Code.INVALID_FUNCTION)
    call.client.put(result, stub)


def symbol_address(call: Call, result: int, shadow: int) -> None:
    call.client.put(result, call.context.loader.variable(shadow).address)


def symbol_size(call: Call, result: int, shadow: int) -> None:
    call.client.put(result, len(call.context.loader.variable(shadow).data))


def load_file(call: Call, result: int, name: int) -> None:
    path = call.client.path(call.client.string(name))
    try:
        image = path.read_bytes()
    except OSError:
        raise CallError(Code.FILE_NOT_FOUND) from None
    _load(call, result, [image], artifact_name(path))


def load_data(call: Call, result: int, address: int) -> None:
    try:
        images = read_images(call.client, address)
    except CorruptError:
        raise CallError(Code.INVALID_IMAGE) from None
    _load(call, result, images, call.client.artifact_at(address, call.request.caller))


def _load(call: Call, result: int, images: Sequence[bytes], artifact: str) -> None:
    """Libraries probe for files, and go on from these errors."""
    try:
        module = call.context.loader.load(images, artifact, call.library.vendor)
    except CorruptError as error:
        if b".version" in images[0] and not call.library.is_hip:  # the driver's compiler might know better
            raise UnservedError(f"{artifact}: {error}", Code.INVALID_IMAGE) from None
        raise CallError(Code.INVALID_IMAGE) from None
    except UnservedError as error:
        if error.code is Code.NO_BINARY and call.library.is_hip:
            call.context.excuse(f"{call.name} got the error that a GPU gives: {error}")
            raise CallError(error.code) from None
        raise
    call.client.put(result, handle := call.context.new_handle())
    call.context.loader.modules[handle] = module


def _module(call: Call, handle: int) -> Module:
    if handle not in call.context.loader.modules:
        raise CallError(Code.INVALID_HANDLE)
    return call.context.loader.modules[handle]


def unload(call: Call, handle: int) -> None:
    call.context.loader.unload(_module(call, handle))
    del call.context.loader.modules[handle]


def get_function(call: Call, result: int, module: int, name: int) -> None:
    if not (function := _module(call, module).function(call.client.string(name))):
        raise CallError(Code.NOT_FOUND)
    function.handle = function.handle or call.context.new_handle()
    call.context.loader.functions[function.handle] = function
    call.client.put(result, function.handle)


def same_function(call: Call, result: int, kernel: int) -> None:
    call.context.loader.function(kernel, Code.INVALID_HANDLE)
    call.client.put(result, kernel)


def get_global(call: Call, address: int, size: int, module: int, name: int) -> None:
    if not (variable := _module(call, module).variable(call.client.string(name))):
        raise CallError(Code.NOT_FOUND)
    for result, value in ((address, variable.address), (size, len(variable.data))):
        if result:
            call.client.put(result, value)


CALLS: Final[dict[str, Handler]] = {
    "__hipRegisterFatBinary __cudaRegisterFatBinary": register,
    "__hipUnregisterFatBinary __cudaUnregisterFatBinary": unregister,
    "__hipRegisterFunction __cudaRegisterFunction": register_kernel,
    "__hipRegisterVar __cudaRegisterVar": register_variable,
    "__hipRegisterManagedVar": register_hip_managed,
    "__cudaRegisterManagedVar": register_cuda_managed,
    "__cudaRegisterFatBinaryEnd __cudaRegisterHostVar __hipRegisterTexture __hipRegisterSurface": succeed,
    "__cudaInitModule": initialize,
    "__cudaGetKernel cudaGetKernel cudaGetFuncBySymbol hipGetFuncBySymbol": kernel_handle,
    "hipGetSymbolAddress cudaGetSymbolAddress": symbol_address,
    "hipGetSymbolSize cudaGetSymbolSize": symbol_size,
    "hipModuleLoad cuModuleLoad cuLibraryLoadFromFile cudaLibraryLoadFromFile hipLibraryLoadFromFile": load_file,
    "hipModuleLoadData hipModuleLoadDataEx hipModuleLoadFatBinary hipLibraryLoadData": load_data,
    "cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary cuLibraryLoadData cudaLibraryLoadData": load_data,
    "hipModuleUnload hipLibraryUnload cuModuleUnload cuLibraryUnload cudaLibraryUnload": unload,
    "hipModuleGetFunction cuModuleGetFunction": get_function,
    "hipLibraryGetKernel cuLibraryGetKernel cudaLibraryGetKernel": get_function,
    "cuKernelGetFunction": same_function,
    "hipModuleGetGlobal cuModuleGetGlobal cuLibraryGetGlobal cudaLibraryGetGlobal": get_global,
}
