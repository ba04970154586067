"""The pytest fixture for Triton kernels. Like the plugin, it imports nothing until a test asks."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from drywarp.api.testing import Emulator
    from drywarp.api.triton.session import Session


@pytest.fixture
def drywarp_triton(drywarp_emulator: "Emulator") -> Iterator["Session"]:
    """Runs the test's Triton launches on the emulator, and judges them as `drywarp_emulator` does."""
    from drywarp.api.triton.session import Session

    session = Session(drywarp_emulator.arch, strict=False)
    with session.active():
        yield session
