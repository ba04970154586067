import numpy as np
import pytest
from numpy.testing import assert_array_equal

from drywarp.emulator.amdgpu.matrix.transposes import element_sources


@pytest.mark.parametrize(("bits", "count"), [(16, 4), (8, 8), (6, 16), (4, 16)])
def test_each_lane_gets_a_column_of_what_its_sixteen_lanes_read(bits, count):
    read = np.arange(64 * count).reshape(4, count, 16)
    assert_array_equal(element_sources(bits), read.transpose(0, 2, 1).ravel())
