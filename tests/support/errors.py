"""Checks the errors that drywarp raises from Python."""

import contextlib
import re

import pytest

from drywarp.system.errors import DrywarpError


@contextlib.contextmanager
def refused(pattern):
    """Bad input, which is not the same as incomplete. The pattern may span the message and the hint."""
    with pytest.raises(DrywarpError) as caught:
        yield
    assert re.search(pattern, f"{caught.value}; {caught.value.hint}")
    assert caught.value.exit_code == 2
