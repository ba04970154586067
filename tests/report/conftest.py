import pytest

from tests.support.browser import Browser
from tests.support.tools import tool


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    browser = Browser(tool("chromium"), tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()
