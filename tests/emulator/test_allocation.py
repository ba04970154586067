"""A kernel has only the vector registers that its descriptor asks for."""

import pytest

import drywarp
from tests.support.kernels import build, kernel


def launch(folder, body, vgprs):
    module = drywarp.load(build(folder / "k.hsaco", kernel("k", body, vgprs=vgprs), "gfx942"))
    return module["k"].launch(grid=1, block=64)


@pytest.mark.parametrize(
    ("body", "vgprs", "register", "needed"),
    [
        ("v_mov_b32 v32, 0", 32, "v32", 33),
        ("v_mfma_f32_4x4x1_16b_f32 v[30:33], v0, v0, 0", 32, "v33", 34),
        ("v_accvgpr_read_b32 v0, a8", 264, "a8", 265),
    ],
)
def test_a_register_past_the_allocation_is_incomplete(tmp_path, body, vgprs, register, needed):
    with pytest.raises(drywarp.Incomplete, match=f"{register} lies past the {vgprs} .* to {needed} or more"):
        launch(tmp_path, body, vgprs)


@pytest.mark.parametrize(
    ("body", "vgprs"),
    [("v_mov_b32 v31, 0", 32), ("v_accvgpr_read_b32 v255, a7", 264), ("s_endpgm | v_mov_b32 v99, 0", 32)],
)
def test_the_last_register_and_code_that_does_not_run_are_fine(tmp_path, body, vgprs):
    assert launch(tmp_path, body, vgprs).status == "passed"
