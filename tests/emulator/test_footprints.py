import numpy as np
import pytest

from drywarp.binary.find import find_items
from drywarp.emulator.backend import Geometry
from drywarp.emulator.engine.access import ATOMIC, WRITE
from drywarp.emulator.memory import Label, Memory
from drywarp.emulator.options import Options
from drywarp.emulator.programs import open_program

SOURCE = """
.version 8.0
.target sm_80
.address_size 64
.visible .entry count(.param .u64 counter) {
  .reg .b64 %address;
  ld.param.u64 %address, [counter];
  red.relaxed.SCOPE.global.add.u32 [%address+68], 1;
  ret;
}
"""


@pytest.mark.parametrize(("scope", "action"), [("gpu", ATOMIC), ("cta", WRITE)])
def test_atomic_is_a_plain_write_to_launches_outside_its_scope(tmp_path, scope, action):
    path, memory = tmp_path / "count.ptx", Memory(keeps_footprints=True)
    path.write_text(SOURCE.replace("SCOPE", scope))
    (code,) = find_items([path], [])
    buffer = memory.map(np.zeros(128, np.uint8), Label("counter"))
    program, geometry = open_program(code, code.arch, memory), Geometry(items=(1, 1, 1), block=(1, 1, 1))
    assert not program.launch("count", buffer.address.to_bytes(8, "little"), geometry, Options()).findings

    (footprint,) = (each for each in memory.footprints if each.buffer is buffer)
    expected = np.zeros((2, 3), np.uint64)
    expected[1, action] = 0xF0
    np.testing.assert_array_equal(footprint.masks, expected)
