"""`make test` takes a fixed sample of each long sweep, and `make corpus` runs all of it."""

import os
import random

FULL = bool(os.environ.get("FULL_SWEEPS"))


def sample(cases, one_in):
    """In their order. Neighbours tend to be alike, so it takes one from each run of `one_in`."""
    cases, chance = list(cases), random.Random(0)
    runs = (cases[first : first + one_in] for first in range(0, len(cases), one_in))
    return cases if FULL else [chance.choice(run) for run in runs]
