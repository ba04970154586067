"""GPU code as a program hands it over, and the part of it that a device would run."""

from collections.abc import Iterable, Sequence
from typing import Final

from drywarp.binary import bundle, elf, fatbin
from drywarp.binary.find import items_in
from drywarp.binary.items import Format, GpuCode, Place, Unreadable
from drywarp.binary.region import CorruptError
from drywarp.emulator.devices import DEVICES, Device
from drywarp.emulator.programs import can_run, preference
from drywarp.runtime.client import Client
from drywarp.runtime.errors import Code, UnservedError
from drywarp.system.text import some
from drywarp.toolchain.archs import EMULATED_DEVICES, Vendor

_WRAPPER_MAGICS: Final = (b"FPIH", bytes.fromhex("b1436246"))  # what clang and nvcc register
_PRELINKED: Final = 2  # the version of a wrapper that also lists the units that were linked


def read_images(client: Client, address: int) -> list[bytes]:
    """More than one if they were compiled separately and have to be linked."""
    if client.read(address, 4) not in _WRAPPER_MAGICS:
        return [_read_image(client, address)]
    version, image, units = client.unpack(address, "4xIQQ")
    images = [_read_image(client, image)]
    while version == _PRELINKED and (unit := client.word(units + 8 * (len(images) - 1))):
        images.append(_read_image(client, unit))
    return images


def _read_image(client: Client, address: int) -> bytes:
    region, magic = client.region(address), client.read(address, 4)
    if magic == elf.MAGIC:
        size = elf.Elf(region).end
    elif magic == fatbin.MAGIC:
        size = fatbin.whole_size(region)
    elif magic == bundle.COMPRESSED_MAGIC:
        size = bundle.compressed_size(region) or len(magic)
    elif bundle.MAGIC.startswith(magic):
        size = bundle.plain_size(region)
    else:
        return client.terminated(address)
    return region.part(0, size, "the image").read()


def codes_in(image: bytes, artifact: str) -> list[GpuCode]:
    items = list(items_in(Place(artifact), image))
    codes = [item for item in items if isinstance(item, GpuCode) and not item.assembled]
    if not codes and not image.startswith((fatbin.MAGIC, bundle.MAGIC)):
        raise CorruptError(next((i.cause for i in items if isinstance(i, Unreadable)), "it is not GPU code"))
    return codes


def best_code(codes: Iterable[GpuCode], device: Device) -> GpuCode | None:
    """On NVIDIA's, the newest PTX that the driver could compile."""
    runnable = (code for code in codes if device.is_amd or code.format is Format.PTX)
    return min((code for code in runnable if can_run(code, device.arch)), key=preference, default=None)


def likely_device(codes: Sequence[GpuCode], vendor: Vendor) -> Device:
    """The one that a program with this code was meant for."""
    devices = [DEVICES[name] for name in EMULATED_DEVICES if DEVICES[name].arch.vendor is vendor]
    fitting = [device for device in devices if best_code(codes, device)]
    if fitting and vendor is Vendor.NVIDIA:
        return [each for each in fitting if best_code(codes, each) is best_code(codes, fitting[0])][-1]
    return (fitting or devices)[0]


def no_code(artifact: str, codes: Sequence[GpuCode], device: Device) -> UnservedError:
    runnable = [code for code in codes if device.is_amd or code.format is Format.PTX]
    name = device.arch.name
    flag = (
        f"--offload-arch={name}"
        if device.is_amd
        else f"-gencode arch=compute_{name[3:]},code=compute_{name[3:]}"
    )
    if runnable or device.is_amd:
        held = some(sorted({str(code.arch) for code in runnable})) or "nothing"
        reason = f"it has code for {held}, and the device is {name}: build it with {flag}, or pass --arch"
    else:
        reason = f"it has no PTX, and the emulator does not run machine code for NVIDIA: build it with {flag}"
    return UnservedError(f"{artifact}: {reason}", Code.NO_BINARY)
