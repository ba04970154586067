"""The pytest plugin. pytest imports it at every start, so it imports nothing until a test asks."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

import pytest

from drywarp.api.triton.fixture import drywarp_triton as drywarp_triton

if TYPE_CHECKING:
    from drywarp.api.testing import Emulator

_DEFAULT_ARCH: Final = "gfx942"
_EMULATOR: Final = pytest.StashKey["Emulator"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    text = f"GPU architectures to emulate; each test runs once for each (default: {_DEFAULT_ARCH})"
    parser.getgroup("drywarp").addoption("--drywarp-arch", action="append", metavar="ARCH[,ARCH]", help=text)
    parser.addini("drywarp_arch", text, type="args")


def pytest_configure(config: pytest.Config) -> None:
    if names := _archs(config):
        from drywarp.system.errors import DrywarpError
        from drywarp.toolchain.archs import parse_arch

        try:
            list(map(parse_arch, names))
        except DrywarpError as error:
            raise pytest.UsageError(f"--drywarp-arch: {error}; {error.hint}") from None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "drywarp_arch" in metafunc.fixturenames and (names := _archs(metafunc.config)):
        marks = metafunc.definition.iter_markers("parametrize")
        if not any(
            "drywarp_arch" in (mark.args[0] if mark.args else mark.kwargs["argnames"]) for mark in marks
        ):
            metafunc.parametrize("drywarp_arch", names, scope="session")


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Runs after a test that raised nothing, so that a race is a failure and not an error in teardown."""
    if _EMULATOR in item.stash:
        item.stash[_EMULATOR].judge(need_launch=True)


@pytest.fixture(scope="session")
def drywarp_arch() -> str:
    """The architecture that this test emulates."""
    return _DEFAULT_ARCH


@pytest.fixture
def drywarp_emulator(request: pytest.FixtureRequest, drywarp_arch: str) -> Iterator["Emulator"]:
    """Loads GPU code, and fails the test on an error, on an incomplete launch, or if nothing is launched."""
    from drywarp.api.testing import Emulator

    with Emulator(drywarp_arch, request.config.rootpath) as emulator:
        request.node.stash[_EMULATOR] = emulator
        yield emulator


def _archs(config: pytest.Config) -> list[str]:
    values = config.getoption("drywarp_arch") or config.getini("drywarp_arch")
    return list(
        dict.fromkeys(name for value in values for name in value.replace(";", ",").strip(",").split(","))
    )
