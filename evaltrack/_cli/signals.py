"""Ctrl-C, SIGTERM and a closed terminal all become a KeyboardInterrupt, and none is lost."""

import _thread
import contextlib
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def stopping_on_signals() -> Iterator[None]:
    received: list[int] = []
    over = threading.Event()

    def insist() -> None:
        # A library or a finaliser may swallow the exception, so it is raised until it is heeded.
        while not over.wait(1):
            _thread.interrupt_main(signal.Signals(received[0]))

    def interrupt(number: int, _: Any) -> None:
        if not received:
            threading.Thread(target=insist, daemon=True).start()
        received.append(number)
        if not (over.is_set() or _cleaning_up()):
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, interrupt)
    try:
        yield
    except KeyboardInterrupt:
        with contextlib.suppress(OSError):
            sys.stdout.flush()
        # At once, without waiting for a request to a tracker that hangs.
        os._exit(128 + (received[0] if received else signal.SIGINT))
    finally:
        over.set()


def _cleaning_up() -> bool:
    error = sys.exception()
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None
