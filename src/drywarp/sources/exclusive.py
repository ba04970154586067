"""One process at a time, with a word to whoever has to wait."""

import sys
from contextlib import AbstractContextManager
from pathlib import Path

from drywarp.system import folders


def exclusive(lock: Path) -> AbstractContextManager[None]:
    notice = f"waiting for another drywarp, which holds {lock}"
    return folders.exclusive(lock, on_wait=lambda: print(notice, file=sys.stderr))
