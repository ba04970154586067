import pytest

from drywarp.generate.pins import is_exact

CASES = {
    ".": True,
    ".[compile]": True,
    "../..[compile]": True,
    "..x": False,
    "drywarp @ git+https://x/y@main": False,
}


@pytest.mark.parametrize(("requirement", "expected"), CASES.items())
def test_a_path_in_the_checkout_is_as_exact_as_its_commit(requirement, expected):
    assert is_exact(requirement) == expected
