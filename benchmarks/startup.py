"""`drywarp --help` beside a Python that does nothing."""

import sys

from benchmarks.measure import DRYWARP, best_of, verdict

if __name__ == "__main__":
    bare, ours = best_of(20, sys.executable, "-c", "pass"), best_of(20, DRYWARP, "--help")
    print(f"python {bare:.3f} s, drywarp --help {ours:.3f} s: {ours - bare:.3f} s more")
    print(f"at most 0.15 s more: {verdict(ours - bare <= 0.15)}")
