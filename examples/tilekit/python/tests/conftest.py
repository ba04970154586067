import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "tilekit",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("tilekit")


@pytest.fixture
def random():
    """Makes float32 arrays of normal values, the same in every run."""
    generator = np.random.default_rng(0)
    return lambda *shape: generator.standard_normal(shape, np.float32)
