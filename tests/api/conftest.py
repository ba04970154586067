from pathlib import Path

import pytest

import drywarp
from tests.support.compilers import compile_hip


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """library.hip as assembly, as an object and linked, by suffix."""
    linked = compile_hip(Path(__file__).with_name("library.hip"), tmp_path_factory.mktemp("library"))
    return {suffix: linked.with_suffix(suffix) for suffix in (".s", ".o", ".hsaco")}


@pytest.fixture
def module(library):
    return drywarp.load(library[".hsaco"])
