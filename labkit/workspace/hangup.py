"""Closing the terminal ends a program in good order, so that it leaves no temporary folder.

As a Jupyter Server extension it does so for the server, which then shuts its kernels down.
"""

import signal
import sys
import threading
from typing import Any


def treat_as(other: signal.Signals) -> None:
    """From now on, a hang-up raises that signal. One that `nohup` ignores stays ignored."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        return
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(other))


def _load_jupyter_server_extension(server: Any) -> None:
    treat_as(signal.SIGTERM)


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]
