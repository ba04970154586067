"""Which architectures a first check is to build for."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Final

from drywarp.adopt.init.draft import Platform
from drywarp.build.backends import canonical_arch
from drywarp.isa.effects import SCANNED_ARCHS
from drywarp.manifest.records import Backend
from drywarp.system.errors import DrywarpError
from drywarp.toolchain.archs import EMULATED_DEVICES, parse_arch

_DEFAULTS: Final = {Backend.HIP: "gfx942", Backend.CUDA: "sm_80", Backend.SYCL: "spir64"}
_IN_FLAGS: Final = re.compile(r"\b(?:gfx\d+[a-f]?\b(?::\w+[+-])*|sm_\d+[af]?\b)")
_MOST: Final = 3  # each is one more compile of every kernel, and one more run of the tests
_OLDEST_SM: Final = 75  # CUDA 13 builds for nothing older


def archs_among(backend: Backend, values: Iterable[str]) -> list[str]:
    archs = []
    for word in re.split("[;, ]", " ".join(values)) if backend in (Backend.HIP, Backend.CUDA) else ():
        with suppress(DrywarpError):
            archs.append(canonical_arch(backend, word))
    return list(dict.fromkeys(archs))


def archs_in_flags(backend: Backend, text: str) -> list[str]:
    return archs_among(backend, _IN_FLAGS.findall(text))


def fixed_platform(backend: Backend, archs: Sequence[str], where: str) -> Platform:
    """For a project that builds these, whatever it is asked for."""
    old = "".join(
        f", and {each} needs an nvcc before CUDA 13" for each in list(filter(_is_too_old, archs))[:1]
    )
    return Platform(backend, tuple(archs), f"{where} fixes {'them' if archs[1:] else 'it'}{old}")


def chosen_platform(backend: Backend, usual: Sequence[str] = (), where: str = "") -> Platform:
    """The project's `usual` ones, as far as drywarp can check them."""
    if backend is Backend.CPU:
        return Platform(backend)
    current = [each for each in usual if not _is_too_old(each)]
    emulated = list(filter(is_emulated, current))
    if not emulated:
        said = f"{where} names none that is emulated" if usual else "the project names none"
        why = "needs no device's name" if backend is Backend.SYCL else "is emulated"
        return Platform(backend, (_DEFAULTS[backend],), f"{said}, and this one {why}")
    if len(current) == len(usual) <= _MOST:
        return Platform(backend, tuple(usual), f"{where} names {'them' if usual[1:] else 'it'}")
    one = _DEFAULTS[backend] if _DEFAULTS[backend] in emulated else emulated[-1]
    return Platform(
        backend, (one,), f"{where} names {len(usual)}, and a first check needs only one that is emulated"
    )


def is_emulated(arch: str) -> bool:
    return parse_arch(arch).chip in EMULATED_DEVICES


def excuses(platform: Platform) -> dict[str, str]:
    """None if that would excuse them all, since the check would then pass on next to nothing."""
    if platform.backend not in (Backend.HIP, Backend.CUDA) or not any(map(is_emulated, platform.archs)):
        return {}
    names = (parse_arch(each).name for each in platform.archs if not is_emulated(each))
    return {name: "not emulated" if name in SCANNED_ARCHS else "only audited" for name in names}


def _is_too_old(arch: str) -> bool:
    return arch.startswith("sm_") and int(parse_arch(arch).chip.removeprefix("sm_")) < _OLDEST_SM
