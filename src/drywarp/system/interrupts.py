"""Makes Ctrl-C end a command in one way, wherever it strikes."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

INTERRUPTED: Final = 128 + signal.SIGINT
_REPEAT_SECONDS: Final = 1.0  # a signal often comes twice, and the second must not cut the cleaning up short


@contextmanager
def interruptible() -> Iterator[None]:
    """After Ctrl-C, or the SIGTERM of a cancelled CI job, the block ends with `KeyboardInterrupt`.

    Left alone, Python only prints one that is raised in a finaliser or in a callback from LLVM, and an extension
    module that is being imported turns it into an `ImportError`.
    """
    struck = is_over = False
    last_raised = -_REPEAT_SECONDS
    usual_hook = sys.unraisablehook

    def on_signal(number: int, frame: object) -> None:
        nonlocal struck, last_raised
        if time.monotonic() - last_raised < _REPEAT_SECONDS:
            return
        if is_over:
            os._exit(INTERRUPTED)
        struck, last_raised = True, time.monotonic()
        raise KeyboardInterrupt

    def on_lost(lost: "sys.UnraisableHookArgs") -> None:
        nonlocal last_raised
        if isinstance(lost.exc_value, KeyboardInterrupt):
            last_raised = -_REPEAT_SECONDS
            again = threading.Timer(
                0.01, signal.pthread_kill, (threading.main_thread().ident, signal.SIGTERM)
            )
            again.daemon = True
            again.start()
        elif not struck:  # or else it is about an object that was left half made
            usual_hook(lost)

    sys.unraisablehook = on_lost
    signal.signal(signal.SIGTERM, on_signal)
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # as in a shell's background job
        signal.signal(signal.SIGINT, on_signal)
    try:
        yield
    finally:
        is_over = True
        if struck:
            last_raised = time.monotonic()
            raise KeyboardInterrupt
        sys.unraisablehook = usual_hook
