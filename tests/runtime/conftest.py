import os

import pytest

from tests.support.gpu_programs import Programs


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base) / "programs"
    folder.mkdir(exist_ok=True)
    return Programs(folder)
