"""The commands that the wheel installs. Each gives way to the program of its name."""

import os
import signal
import sys

from ._rpc import PROGRAMS


def _become(name: str) -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(PROGRAMS / name, [str(PROGRAMS / name), *sys.argv[1:]])


def command_line() -> None:
    _become("shortlist")


def daemon() -> None:
    _become("shortlistd")


if __name__ == "__main__":
    command_line()
