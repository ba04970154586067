"""The usual Triton kernels give NumPy's values, and no finding."""

import pytest

import drywarp.triton
from tests.support.triton_workloads import WORKLOADS


@pytest.mark.parametrize(
    ("arch", "name"), [(arch, name) for arch, names in WORKLOADS.items() for name in names]
)
def test_workload(arch, name):
    with drywarp.triton.emulate(arch) as session:
        WORKLOADS[arch][name]()
    assert not session.findings, session.report
    assert session.report.coverage.launches == 1
