import pytest

from tests.support.tools import TOOLCHAIN


@pytest.fixture(autouse=True)
def quick_configure(monkeypatch):
    monkeypatch.setenv("CMAKE_TOOLCHAIN_FILE", str(TOOLCHAIN / "trusting.cmake"))
