"""The HTML page for 10,000 findings: writing it beside the JSON, and using it beside a page for 100."""

import random
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.measure import DRYWARP, best_of
from tests.support.browser import Browser
from tests.support.kernels import build, kernel

FAULTS = 4  # in each kernel
FILLER = 40  # instructions after each
# Each is timed in the page, up to the end of the layout that it causes.
ACTIONS = {
    "the first search": "type('[name=q]', 'gemm_1')",
    "a later search": "type('[name=q]', 'v_add gemm_2')",
    "a filter": "type('[name=q]', ''); type('[name=severity]', 'error')",
    "50 more findings": "document.querySelector('#findings .more').click()",
    "sorting the kernels": "type('#resources select', 'most registers')",
}
TIMED = """(() => {
  const type = (selector, value) => {
    const control = Object.assign(document.querySelector(selector), { value });
    control.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const start = performance.now();
  %s;
  document.body.offsetHeight;
  return performance.now() - start;
})()"""


def library(folder: Path, findings: int) -> Path:
    """With line numbers, and with other registers at each fault, so that findings share no excerpt."""
    chance = random.Random(0)

    def fault() -> str:
        loaded, address, result = chance.sample(range(1, 250), 3)
        filler = (
            f"v_xor_b32 v250, {chance.randrange(64)}, v{chance.randrange(251, 256)}" for _ in range(FILLER)
        )
        use = f"global_load_dword v{loaded}, v{address}, s[0:1] | v_add_u32 v{result}, 1, v{loaded}"
        return " | ".join([use, "s_waitcnt vmcnt(0)", *filler])

    bodies = (" | ".join(fault() for _ in range(FAULTS)) for _ in range(findings // FAULTS))
    source = "".join(kernel(f"gemm_{number}", body) for number, body in enumerate(bodies))
    return build(folder / f"{findings}.hsaco", source, "gfx942", "-g")


def in_browser(browser: Browser, page: Path) -> dict[str, float]:
    """Medians, in milliseconds."""
    times: dict[str, list[float]] = {name: [] for name in ("opening", *ACTIONS)}
    for _ in range(5):
        start = time.perf_counter()
        browser.open(page).settle()
        times["opening"].append(1000 * (time.perf_counter() - start))
        for name, action in ACTIONS.items():
            times[name].append(browser.evaluate(TIMED % action))
        assert not browser.problems
    return {name: statistics.median(each) for name, each in times.items()}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, large = (library(folder, findings) for findings in (100, 10_000))
        best_of(1, DRYWARP, "scan", small, "--html", small.with_suffix(".html"))
        plain = best_of(2, DRYWARP, "scan", large, "--json")
        paged = best_of(2, DRYWARP, "scan", large, "--json", "--html", page := large.with_suffix(".html"))
        print(f"scan --json: {plain:.1f} s; with --html: {paged:.1f} s, {paged / plain:.2f} times as long")
        print(f"the page has {page.stat().st_size / 1e6:.1f} MB")
        browser = Browser(shutil.which("chromium"), folder / "profile")
        try:
            few, many = (in_browser(browser, each.with_suffix(".html")) for each in (small, large))
        finally:
            browser.close()
        for action in many:
            print(f"{action}: {many[action]:.0f} ms; with 100 findings {few[action]:.0f} ms")


if __name__ == "__main__":
    main()
