"""`make test` takes a fixed sample of each long sweep, and `make corpus` runs all of it."""

import os

FULL = bool(os.environ.get("FULL_SWEEPS"))
